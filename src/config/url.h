#pragma once

#include <optional>
#include <string>
#include <string_view>

// URLs as RFC 3986 has them, through uriparser.
namespace tailrace::config {

struct Url {
  std::string scheme;
  std::string host_and_port;  // As written, so an IPv6 address has its brackets.
  std::string path;           // As written. It is empty, or starts with a slash.
  bool has_query_or_fragment = false;
};

// Returns nothing unless `text` is a URL with a scheme and a host.
std::optional<Url> parse_url(std::string_view text);

// Writes all but letters, digits and - . _ ~ as %XX.
std::string percent_encoded(std::string_view text);

// Returns nothing if two hexadecimal digits do not follow each %. A + stays as it is.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace tailrace::config
