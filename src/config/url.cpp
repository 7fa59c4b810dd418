#include "config/url.h"

#include <re2/re2.h>
#include <uriparser/Uri.h>

#include <algorithm>
#include <memory>

namespace tailrace::config {

std::optional<Url> parse_url(std::string_view text) {
  UriUriA uri{};
  if (text.empty() || uriParseSingleUriExA(&uri, text.begin(), text.end(), nullptr) != URI_SUCCESS)
    return std::nullopt;
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, uriFreeUriMembersA);
  if (uri.scheme.first == nullptr || uri.hostText.first == uri.hostText.afterLast) return std::nullopt;

  // uriparser gives the host without its brackets and the path in segments, so both are cut from the text.
  const bool has_brackets = uri.hostData.ip6 != nullptr || uri.hostData.ipFuture.first != nullptr;
  std::string_view rest(uri.hostText.first - (has_brackets ? 1 : 0), text.end());
  rest = rest.substr(0, rest.find_first_of("?#"));
  const std::size_t path = std::min(rest.find('/'), rest.size());
  return Url{.scheme = std::string(uri.scheme.first, uri.scheme.afterLast),
             .host_and_port = std::string(rest.substr(0, path)),
             .path = std::string(rest.substr(path)),
             .has_query_or_fragment = uri.query.first != nullptr || uri.fragment.first != nullptr};
}

std::string percent_encoded(std::string_view text) {
  std::string encoded(3 * text.size() + 1, '\0');
  encoded.resize(uriEscapeExA(text.begin(), text.end(), encoded.data(), URI_FALSE, URI_FALSE) -
                 encoded.data());
  return encoded;
}

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded(text);
  // uriparser would leave a stray % as it is.
  static const re2::RE2 well_formed("(?:[^%]|%[[:xdigit:]]{2})*", re2::RE2::Latin1);
  if (!re2::RE2::FullMatch(decoded, well_formed)) return std::nullopt;
  decoded.resize(uriUnescapeInPlaceExA(decoded.data(), URI_FALSE, URI_BR_DONT_TOUCH) - decoded.data());
  return decoded;
}

}  // namespace tailrace::config
