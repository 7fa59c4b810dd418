#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "format/encodings/encoding.h"
#include "format/encodings/json_value.h"

namespace tailrace::format {
namespace {

// The digits of a precise decimal. Returns nothing for another schema, or for more than 38 digits.
std::optional<std::string> decimal_text(const Schema& schema, std::string_view bytes) {
  if (schema.name != decimal_schema_name || bytes.empty() || bytes.size() > sizeof(__int128))
    return std::nullopt;
  const bool negative = static_cast<signed char>(bytes.front()) < 0;
  unsigned __int128 bits = negative ? ~static_cast<unsigned __int128>(0) : 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<unsigned char>(byte);
  const int scale = parse_integer<int>(schema.parameters.front().second).value_or(0);
  std::string digits = fmt::format("{:0{}}", negative ? -bits : bits, std::max(scale, 0) + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  if (scale < 0) digits.append(-scale, '0');
  return (negative ? "-" : "") + digits;
}

// Writes a value as Java's toString() does.
void write_java_text(Buffer& out, const Schema& schema, const Value& value) {
  if (value.kind() != Value::Kind::list || schema.type == SchemaType::map) {
    write_plain_text(out, schema, value);
    return;
  }
  const bool is_array = schema.type == SchemaType::array;
  out.append(is_array ? "[" : "Struct{");
  bool first = true;
  for (std::size_t i = 0; i < value.list().size(); ++i) {
    if (!is_array && value.list()[i].is_null()) continue;
    if (!std::exchange(first, false)) out.append(is_array ? ", " : ",");
    if (!is_array) out.append(schema.children[i].field + '=');
    write_java_text(out, schema.children[is_array ? 0 : i], value.list()[i]);
  }
  out.append(is_array ? ']' : '}');
}

class StringSerializer final : public Serializer {
 public:
  explicit StringSerializer(Schema schema) : schema_(std::move(schema)) {}
  void write(Buffer& out, const Value& value) override { write_java_text(out, schema_, value); }

 private:
  Schema schema_;
};

// Connect's StringConverter. It escapes nothing, so its output cannot be read back.
class StringEncoding final : public Encoding {
 public:
  std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string&) const override {
    return std::make_unique<StringSerializer>(std::move(schema));
  }
  std::string schema_text(const Schema&) const override { return "string"; }
  std::optional<std::string_view> to_json(std::string_view, Buffer&) const override { return std::nullopt; }
  bool rewrite(Buffer&, std::string_view, std::span<const Edit>) const override { return false; }
  bool erase(Buffer&, std::string_view, std::span<const std::string_view>,
             std::span<const std::string>) const override {
    return false;
  }
};

}  // namespace

void write_plain_text(Buffer& out, const Schema& schema, const Value& value) {
  const bool is_text = value.kind() == Value::Kind::text;
  if (is_text && schema.type != SchemaType::bytes) {
    out.append(value.text());
  } else if (const auto decimal = is_text ? decimal_text(schema, value.text()) : std::nullopt) {
    out.append(*decimal);
  } else {
    Buffer json;
    write_value(json, schema, value);
    out.append(json.view().starts_with('"') ? json.view().substr(1, json.size() - 2) : json.view());
  }
}

std::unique_ptr<Encoding> make_string_encoding() {
  return std::make_unique<StringEncoding>();
}

}  // namespace tailrace::format
