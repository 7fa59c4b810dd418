#include "format/encodings/avro_value.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/text.h"
#include "format/encodings/avro_schema.h"

namespace tailrace::format {
namespace {

static_assert(std::endian::native == std::endian::little, "Avro's floats are copied as they are");

void write_long(Buffer& out, std::int64_t value) {
  auto zigzag = static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63);
  char* at = out.reserve(10);
  for (; zigzag >= 0x80; zigzag >>= 7U) *at++ = static_cast<char>(zigzag | 0x80U);
  *at++ = static_cast<char>(zigzag);
  out.end_at(at);
}

template <typename Real>
void write_bits(Buffer& out, Real value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Real)>>(value);
  out.append({bytes.data(), bytes.size()});
}

std::int64_t null_branch(const Schema& schema) {
  return null_comes_first(schema) ? 0 : 1;
}

std::int64_t own_branch(const Schema& schema) {
  return null_comes_first(schema) ? 1 : 0;
}

std::int64_t text_branch(const Schema& schema) {
  return schema.optional ? 2 : 1;
}

void write_avro_list(Buffer& out, const Schema& schema, std::span<const Value> items) {
  const bool is_record = schema.type == SchemaType::structure;
  if (!is_record && !items.empty()) write_long(out, std::ssize(items) / std::ssize(schema.children));
  for (std::size_t i = 0; i < items.size(); ++i)
    write_avro(out, schema.children[is_record ? i : i % schema.children.size()], items[i]);
  if (!is_record) write_long(out, 0);
}

// Decodes Avro. After an error it returns empty values and reads no further.
class AvroReader {
 public:
  AvroReader(std::string_view bytes, Arena& arena) : rest_(bytes), arena_(arena), items_left_(bytes.size()) {}

  bool took_all() const { return !failed_ && rest_.empty(); }

  Value read(const Schema& schema) {
    if (schema.optional || schema.or_text) {
      const std::int64_t branch = take_long();
      if (schema.optional && branch == null_branch(schema)) return {};
      if (schema.or_text && branch == text_branch(schema)) return read(Schema{});
      expect(branch == own_branch(schema));
    }
    switch (schema.type) {
      case SchemaType::boolean:
        return Value::of_boolean(take_long() != 0);
      case SchemaType::float32:
        return take_real<float>();
      case SchemaType::float64:
        return take_real<double>();
      case SchemaType::string:
      case SchemaType::bytes: {
        const std::string_view text = take(static_cast<std::uint64_t>(take_long()));
        return Value::of_text(expect(schema.type == SchemaType::bytes || is_utf8(text)) ? text : "");
      }
      case SchemaType::array:
      case SchemaType::map:
        return read_blocks(schema);
      case SchemaType::structure: {
        const std::span<Value> fields = arena_.values(schema.children.size());
        for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = read(schema.children[i]);
        return Value::of_list(fields);
      }
      default:
        return Value::of_integer(take_long());
    }
  }

 private:
  bool expect(bool holds) {
    failed_ = failed_ || !holds;
    if (failed_) rest_ = {};
    return !failed_;
  }

  std::string_view take(std::uint64_t size) {
    if (!expect(size <= rest_.size())) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::int64_t take_long() {
    std::uint64_t zigzag = 0;
    for (unsigned shift = 0; expect(shift < 64 && !rest_.empty()); shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1).front());
      zigzag |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1U ^ -(zigzag & 1U));
    }
    return 0;
  }

  template <typename Real>
  Value take_real() {
    std::array<char, sizeof(Real)> bytes{};
    std::ranges::copy(take(bytes.size()), bytes.begin());
    return Value::of_real(std::bit_cast<Real>(bytes));
  }

  Value read_blocks(const Schema& schema) {
    std::vector<Value> items;
    while (std::int64_t count = take_long()) {
      if (count < 0) take_long();  // The block's size.
      for (; count != 0 && expect(items_left_-- > 0); count -= count < 0 ? -1 : 1) {
        for (const Schema& child : schema.children) items.push_back(read(child));
      }
    }
    const std::span<Value> kept = arena_.values(items.size());
    std::ranges::copy(items, kept.begin());
    return Value::of_list(kept);
  }

  std::string_view rest_;
  Arena& arena_;
  std::size_t items_left_;  // A bound on counts, since an item can take no bytes at all.
  bool failed_ = false;
};

}  // namespace

void write_avro(Buffer& out, const Schema& schema, const Value& value) {
  if (value.is_null()) {
    write_long(out, null_branch(schema));
    return;
  }
  const bool is_text = value.kind() == Value::Kind::text;
  if (schema.optional || schema.or_text)
    write_long(out, schema.or_text && is_text ? text_branch(schema) : own_branch(schema));
  if (is_text) {
    write_long(out, std::ssize(value.text()));
    out.append(value.text());
  } else if (value.kind() == Value::Kind::list) {
    write_avro_list(out, schema, value.list());
  } else if (schema.type == SchemaType::boolean) {
    out.append(static_cast<char>(value.boolean()));
  } else if (schema.type == SchemaType::float32) {
    write_bits(out, static_cast<float>(value.real()));
  } else if (schema.type == SchemaType::float64) {
    write_bits(out, value.real());
  } else {
    write_long(out, value.integer());
  }
}

std::optional<Value> read_avro(std::string_view bytes, const Schema& schema, Arena& arena) {
  AvroReader reader(bytes, arena);
  const Value value = reader.read(schema);
  return reader.took_all() ? std::optional(value) : std::nullopt;
}

}  // namespace tailrace::format
