#include "kafka/auth/token.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace tailrace::kafka {
namespace {

using Json = nlohmann::json;

// Anything that is not an object counts as an empty one.
Json object_from(std::string_view text) {
  Json json = Json::parse(text, nullptr, false);
  if (json.is_object()) return json;
  return Json::object();
}

// A JWT's claims, or none for another kind of token. Only the broker checks the signature.
Json claims_of(std::string_view token) {
  if (std::ranges::count(token, '.') != 2) return Json::object();
  token.remove_prefix(token.find('.') + 1);
  return object_from(from_base64(token.substr(0, token.find('.'))).value_or(""));
}

std::optional<double> number_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end()) return std::nullopt;
  if (found->is_number()) return found->get<double>();
  // Some identity providers quote their numbers.
  if (const auto* text = found->get_ptr<const std::string*>()) {
    if (const auto number = parse_integer<std::int64_t>(*text)) return static_cast<double>(*number);
  }
  throw Outage("its " + key + " is not a number");
}

const std::string* text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : found->get_ptr<const std::string*>();
}

bool is_visible_ascii(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::int64_t expiry_of(const Json& answer, const Json& claims, std::int64_t now_ms) {
  constexpr double life_max_ms = 365.0 * 24 * 3600 * 1000;
  const auto now = static_cast<double>(now_ms);
  std::optional<double> earliest;
  const auto consider = [&](double at_ms) {
    earliest = std::min(earliest.value_or(now + life_max_ms), at_ms);
  };
  if (const auto at_ms = number_at(answer, "expires_at_ms")) consider(*at_ms);
  if (const auto seconds = number_at(answer, "expires_in")) consider(now + *seconds * 1000);
  if (const auto seconds = number_at(claims, "exp")) consider(*seconds * 1000);
  if (!earliest) throw Outage("it gives neither a JWT with exp, nor JSON with expires_in or expires_at_ms");
  if (*earliest <= now) throw Outage("its token has already expired by this machine's clock");
  return static_cast<std::int64_t>(*earliest);
}

// RFC 7628, section 3.1.
std::map<std::string, std::string> extensions_of(const Json& answer) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::map<std::string, std::string> extensions;
  const auto found = answer.find("extensions");
  if (found == answer.end()) return extensions;
  if (!found->is_object()) throw Outage("its extensions are not an object");
  for (const auto& [name, value] : found->items()) {
    if (name.empty() || name == "auth" || name.find_first_not_of(letters) != std::string::npos) {
      throw Outage("the name of an extension is auth, or has more than letters");
    }
    const auto* text = value.get_ptr<const std::string*>();
    if (!text || !is_visible_ascii(*text)) throw Outage("an extension is not one word of ASCII text");
    extensions[name] = *text;
  }
  return extensions;
}

}  // namespace

Token parse_token(std::string_view output, std::int64_t now_ms) {
  output = trimmed(output);
  if (output.empty()) throw Outage("it gives nothing");
  const Json answer = object_from(output);
  Token token;
  if (output.starts_with('{')) {
    const std::string* value = text_at(answer, "token");
    if (!value) value = text_at(answer, "access_token");
    if (!value) throw Outage("it gives no valid JSON with a string under token or access_token");
    token.value = *value;
  } else {
    token.value = output;
  }
  if (!is_visible_ascii(token.value)) throw Outage("its token is not one word of ASCII text");
  const Json claims = claims_of(token.value);
  token.expires_at_ms = expiry_of(answer, claims, now_ms);
  if (const std::string* subject = text_at(claims, "sub")) token.subject = *subject;
  token.extensions = extensions_of(answer);
  return token;
}

}  // namespace tailrace::kafka
