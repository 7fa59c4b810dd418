#include "transform/masker.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

// Equal numbers give the same text whatever their width, so that hashed columns still join.
std::string text_to_hash(const Value& value, TypeKind kind) {
  switch (value.kind()) {
    case Value::Kind::text:
      return std::string(value.text());
    case Value::Kind::boolean:
      return value.boolean() ? "true" : "false";
    case Value::Kind::integer:
      return kind == TypeKind::uint64 ? std::to_string(static_cast<std::uint64_t>(value.integer()))
                                      : std::to_string(value.integer());
    case Value::Kind::zero_date:
      return fmt::format("zero date {}", value.integer());
    case Value::Kind::real:
      return fmt::format("{}", value.real());
    case Value::Kind::list: {
      std::string text = "[";
      for (const Value& item : value.list()) text += text_to_hash(item, kind) + ',';
      return text + ']';
    }
    default:
      return "null";
  }
}

// Equals to_utf16() for UTF-8. A binary column is hashed through this too, and to_utf16() would give all its
// invalid bytes one unit, so that different keys had one hash. Topics hold these hashes: do not change it.
std::u16string units_to_hash(std::string_view bytes) {
  std::u16string units;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const std::size_t size = std::clamp<std::size_t>(ones, 1, bytes.size());
    char32_t point = lead & (0x7FU >> ones);
    for (const char c : bytes.substr(1, size - 1))
      point = point << 6U | (static_cast<unsigned char>(c) & 0x3FU);
    bytes.remove_prefix(size);
    if (point > 0xFFFF) units += static_cast<char16_t>(0xD800U + ((point - 0x10000U) >> 10U));
    units += static_cast<char16_t>(point > 0xFFFF ? 0xDC00U + (point & 0x3FFU) : point);
  }
  return units;
}

// What Java's ObjectOutputStream writes for a string.
std::string java_serialized(std::string_view text) {
  std::string body;
  for (const char16_t unit : units_to_hash(text)) {
    if (unit >= 0x800) {
      body += static_cast<char>(0xE0U | unit >> 12U);
      body += static_cast<char>(0x80U | (unit >> 6U & 0x3FU));
    } else if (unit == 0 || unit >= 0x80) {
      body += static_cast<char>(0xC0U | unit >> 6U);
    }
    body += static_cast<char>(unit == 0 || unit >= 0x80 ? 0x80U | (unit & 0x3FU) : unit);
  }
  const bool is_long = body.size() > 0xFFFF;
  std::string stream{'\xAC', '\xED', '\0', '\5', is_long ? '\x7C' : '\x74'};
  for (int shift = is_long ? 56 : 8; shift >= 0; shift -= 8)
    stream += static_cast<char>(body.size() >> shift);
  return stream + body;
}

// Java counts a character past U+FFFF as two.
std::string_view first_characters(std::string_view text, int count) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if ((byte & 0xC0U) != 0x80) count -= byte >= 0xF0 ? 2 : 1;
    if (count < 0) return text.substr(0, at);
  }
  return text;
}

}  // namespace

Masker::Masker(const Mask& mask, const std::string& hash_key, const Column& column, bool in_key)
    : mask_(&mask),
      hash_key_(&hash_key),
      kind_(column.type.kind),
      in_key_(in_key),
      digest_characters_max_(mask.kind == Mask::Kind::hash || in_key || column.type.length == 0
                                 ? std::string::npos
                                 : column.type.length),
      stars_(mask.kind == Mask::Kind::redact ? mask.length : 0, '*'),
      column_(column) {
  if (mask.kind != Mask::Kind::truncate) {
    column_.parameters.emplace_back("masked", "true");
  } else if (column.type.length == 0 || column.type.length > mask.length) {
    column_.parameters.emplace_back("truncateLength", std::to_string(mask.length));
  }
  if (mask.kind != Mask::Kind::truncate || kind_ != TypeKind::bytes) column_.type = {};
  Arena arena;
  if (const Value usual = column.default_value.value(); !usual.is_null())
    column_.default_value = Constant(apply(usual, arena));
}

bool Masker::can_cut(const Type& type) {
  return (type.kind >= TypeKind::text && type.kind <= TypeKind::label_set) || type.kind == TypeKind::bytes;
}

Value Masker::apply(const Value& value, Arena& arena) const {
  if (mask_->kind == Mask::Kind::redact) return Value::of_text(stars_);
  // Zero dates in a key are hashed, to stay distinct. Elsewhere they become null, but may show in a message.
  const bool is_zero_date = value.kind() == Value::Kind::zero_date;
  if (is_zero_date && !in_key_) return Value::of_zero_date(0, 0, 0, 0);
  if (!is_zero_date && value.kind() < Value::Kind::boolean) return value;
  if (mask_->kind != Mask::Kind::truncate)
    return Value::of_text(
        arena.copy(digest_of(text_to_hash(value, kind_)).substr(0, digest_characters_max_)));
  return Value::of_text(kind_ == TypeKind::bytes ? value.text().substr(0, mask_->length)
                                                 : first_characters(value.text(), mask_->length));
}

std::string Masker::digest_of(std::string_view text) const {
  std::array<char, EVP_MAX_MD_SIZE> digest{};
  auto* const out = reinterpret_cast<unsigned char*>(digest.data());
  unsigned size = 0;
  bool done = false;
  if (mask_->kind == Mask::Kind::hash) {
    done = HMAC(EVP_sha256(), hash_key_->data(), static_cast<int>(hash_key_->size()),
                reinterpret_cast<const unsigned char*>(text.data()), text.size(), out, &size) != nullptr;
  } else {
    std::string name = mask_->algorithm;
    if (name.starts_with("sha-")) name.erase(3, 1);
    const EVP_MD* algorithm = EVP_get_digestbyname(name.c_str());
    const std::string input =
        mask_->salt + (mask_->kind == Mask::Kind::salted_hash ? std::string(text) : java_serialized(text));
    done =
        algorithm != nullptr && EVP_Digest(input.data(), input.size(), out, &size, algorithm, nullptr) == 1;
  }
  if (!done)
    throw Failure("OpenSSL cannot compute the mask of column " + column_.name, "choose another algorithm");
  return to_lower_hex({digest.data(), size});
}

}  // namespace tailrace
