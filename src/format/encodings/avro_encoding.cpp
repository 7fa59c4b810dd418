#include <algorithm>
#include <map>

#include "base/byte_reader.h"
#include "base/thread.h"
#include "format/encodings/avro_registrar.h"
#include "format/encodings/avro_schema.h"
#include "format/encodings/avro_value.h"
#include "format/encodings/encoding.h"
#include "format/encodings/json_value.h"
#include "format/values/stand_in.h"
#include "format/values/widening.h"

namespace tailrace::format {
namespace {

// Confluent's wire format: a zero, the schema's id, and the value.
constexpr std::size_t avro_header_bytes = 5;

void widen_alike(Schema& a, Schema& b) {
  for (std::size_t i = 0; i < a.children.size(); ++i) {
    Schema& left = a.children[i];
    Schema& right = b.children[i];
    left.optional = right.optional = left.optional || right.optional;
    left.or_text = right.or_text = left.or_text || right.or_text;
    widen_alike(left, right);
  }
}

class AvroSerializer final : public Serializer {
 public:
  AvroSerializer(Schema schema, AvroRegistrar& registrar, std::string subject)
      : variants_(std::move(schema), [&registrar, subject = std::move(subject)](Schema variant) {
          // `before` and `after` share one Avro record, so both must be widened in the same way.
          std::vector<Schema>& fields = variant.children;
          if (fields.size() > 1 && fields[0].type == SchemaType::structure &&
              fields[0].name == fields[1].name)
            widen_alike(fields[0], fields[1]);
          return registrar.enter(subject, std::move(variant));
        }) {}

  void write(Buffer& out, const Value& value) override {
    const auto& [schema, id] = variants_.fitting(value);
    out.append('\0');
    for (const unsigned shift : {24U, 16U, 8U, 0U}) out.append(static_cast<char>(id >> shift));
    if (schema.type == SchemaType::bytes && !schema.optional) {
      out.append(value.text());  // Confluent's readers expect no length here.
    } else {
      write_avro(out, schema, value);
    }
  }

  void consult_registry() override { variants_.usual(); }

 private:
  SchemaVariants<RegisteredSchema> variants_;
};

bool can_hold(const Schema& schema, const Value& value) {
  if (value.is_null()) return schema.optional;
  if (value.kind() == Value::Kind::text) return schema.type == SchemaType::string;
  return schema.type >= SchemaType::int8 && schema.type <= SchemaType::int64;
}

bool has_same_shape(const Schema& a, const Schema& b) {
  return a.type == b.type && a.optional == b.optional && a.or_text == b.or_text &&
         std::ranges::equal(a.children, b.children, has_same_shape);
}

Value edited(const Schema& schema, const Value& old, std::string_view parent, std::span<const Edit> edits,
             Arena& arena) {
  if (schema.type != SchemaType::structure || old.is_null()) return old;
  const std::vector<Schema>& fields = schema.children;
  const std::span<Value> values = arena.values(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    values[i] =
        parent.empty() ? edited(fields[i], old.list()[i], fields[i].field, edits, arena) : old.list()[i];
    for (const Edit& edit : edits) {
      if (edit.parent != parent || edit.field != fields[i].field) continue;
      const auto other = std::ranges::find(fields, edit.copy_of, &Schema::field);
      if (edit.copy_of.empty() && can_hold(fields[i], edit.value)) values[i] = edit.value;
      if (other != fields.end() && has_same_shape(*other, fields[i]))
        values[i] = old.list()[other - fields.begin()];
    }
  }
  return Value::of_list(values);
}

Value erased(const Schema& schema, const Value& old, std::string_view parent,
             std::span<const std::string_view> parents, std::span<const std::string> fields, Arena& arena) {
  if (schema.type != SchemaType::structure || old.is_null()) return old;
  const std::span<Value> values = arena.values(schema.children.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Schema& field = schema.children[i];
    if (std::ranges::count(parents, parent) > 0 && std::ranges::count(fields, field.field) > 0) {
      values[i] = erased_stand_in(field, arena);
    } else {
      values[i] =
          parent.empty() ? erased(field, old.list()[i], field.field, parents, fields, arena) : old.list()[i];
    }
  }
  return Value::of_list(values);
}

class AvroEncoding final : public Encoding {
 public:
  AvroEncoding(Registry& registry, SubjectNaming subjects, std::string part)
      : registry_(registry),
        subjects_(subjects),
        part_(std::move(part)),
        registrar_(registry, part_ == "value") {}

  std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string& topic) const override {
    std::string subject = subjects_ == SubjectNaming::record ? "" : topic + '-';
    subject += subjects_ == SubjectNaming::topic ? part_ : avro_full_name(schema);
    return std::make_unique<AvroSerializer>(std::move(schema), registrar_, std::move(subject));
  }

  std::string schema_text(const Schema& schema) const override { return avro_schema_json(schema); }

  std::optional<std::string_view> to_json(std::string_view bytes, Buffer& scratch) const override {
    Arena arena;
    const auto [known, value] = read(bytes, arena);
    if (!value) return std::nullopt;
    scratch.clear();
    known->json.write(scratch, *value);
    return scratch.view();
  }

  bool rewrite(Buffer& out, std::string_view bytes, std::span<const Edit> edits) const override {
    return write_again(out, bytes, [&](const Schema& schema, const Value& value, Arena& arena) {
      return edited(schema, value, {}, edits, arena);
    });
  }

  bool erase(Buffer& out, std::string_view bytes, std::span<const std::string_view> parents,
             std::span<const std::string> fields) const override {
    return write_again(out, bytes, [&](const Schema& schema, const Value& value, Arena& arena) {
      return erased(schema, value, {}, parents, fields, arena);
    });
  }

 private:
  template <typename Alter>
  bool write_again(Buffer& out, std::string_view bytes, Alter alter) const {
    Arena arena;
    const auto [known, value] = read(bytes, arena);
    if (!value) return false;
    out.append(bytes.substr(0, avro_header_bytes));
    write_avro(out, known->schema, alter(known->schema, *value, arena));
    return true;
  }

  struct Known {
    Schema schema;
    JsonWriter json{schema};
  };

  std::pair<const Known*, std::optional<Value>> read(std::string_view bytes, Arena& arena) const {
    if (bytes.size() < avro_header_bytes || bytes.front() != '\0') return {};
    const Known* known = schema_of(ByteReader(bytes.substr(1)).take_big_endian<std::uint32_t>());
    if (known == nullptr) return {};
    return {known, read_avro(bytes.substr(avro_header_bytes), known->schema, arena)};
  }

  const Known* schema_of(std::uint32_t id) const {
    const Lock lock(mutex_);
    auto found = known_.find(id);
    if (found == known_.end()) {
      std::optional<Schema> schema = parse_avro_schema(registry_.schema_of(id).value_or(""));
      found = known_.emplace(id, schema ? std::optional(Known{std::move(*schema)}) : std::nullopt).first;
    }
    return found->second ? &*found->second : nullptr;
  }

  Registry& registry_;
  SubjectNaming subjects_;
  std::string part_;
  mutable AvroRegistrar registrar_;
  mutable Mutex mutex_;
  mutable std::map<std::uint32_t, std::optional<Known>> known_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Encoding> make_avro_encoding(Registry& registry, SubjectNaming subjects, std::string part) {
  return std::make_unique<AvroEncoding>(registry, subjects, std::move(part));
}

}  // namespace tailrace::format
