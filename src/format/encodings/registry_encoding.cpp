#include "format/encodings/registry_encoding.h"

#include <algorithm>

#include "format/encodings/framing.h"
#include "format/values/stand_in.h"

namespace tailrace::format {
namespace {

bool can_hold(const Schema& schema, const Value& value) {
  if (value.is_null()) return schema.optional;
  if (value.kind() == Value::Kind::text) return schema.type == SchemaType::string;
  if (value.kind() == Value::Kind::boolean) return schema.type == SchemaType::boolean;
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

}  // namespace

std::string RegistryEncoding::subject_for(const std::string& topic, const std::string& record_name) const {
  if (subjects_ == SubjectNaming::topic) return topic + (part_ == Part::key ? "-key" : "-value");
  return subjects_ == SubjectNaming::record ? record_name : topic + '-' + record_name;
}

std::optional<std::string_view> RegistryEncoding::to_json(std::string_view bytes, Buffer& scratch) const {
  Arena arena;
  const std::optional<Decoded> old = decode(bytes, arena);
  if (!old) return std::nullopt;
  scratch.clear();
  old->codec.json().write(scratch, old->value);
  return scratch.view();
}

bool RegistryEncoding::rewrite(Buffer& out, std::string_view bytes, std::span<const Edit> edits) const {
  Arena arena;
  const std::optional<Decoded> old = decode(bytes, arena);
  if (!old) return false;
  const auto is_unmet = [&](const Edit& edit) {
    return edit.is_required && (old->value.is_null() || std::ranges::count(old->codec.schema().children,
                                                                           edit.field, &Schema::field) == 0);
  };
  if (std::ranges::any_of(edits, is_unmet)) return false;
  out.append(old->head);
  old->codec.write(out, edited(old->codec.schema(), old->value, {}, edits, arena));
  return true;
}

bool RegistryEncoding::erase(Buffer& out, std::string_view bytes, std::span<const std::string_view> parents,
                             std::span<const std::string> fields) const {
  Arena arena;
  const std::optional<Decoded> old = decode(bytes, arena);
  if (!old) return false;
  out.append(old->head);
  old->codec.write(out, erased(old->codec.schema(), old->value, {}, parents, fields, arena));
  return true;
}

std::optional<RegistryEncoding::Decoded> RegistryEncoding::decode(std::string_view bytes,
                                                                  Arena& arena) const {
  std::string_view body = bytes;
  const std::optional<std::uint32_t> id = take_frame(body, framing_);
  if (!id) return std::nullopt;
  const std::optional<std::size_t> type_index = take_type_index(body);
  const Codec* const codec = type_index ? known_codec(*id, *type_index) : nullptr;
  if (codec == nullptr) return std::nullopt;
  const std::optional<Value> value = codec->read(body, arena);
  if (!value) return std::nullopt;
  return Decoded{*codec, bytes.substr(0, bytes.size() - body.size()), *value};
}

const RegistryEncoding::Codec* RegistryEncoding::known_codec(std::uint32_t id, std::size_t type_index) const {
  const Lock lock(mutex_);
  const std::pair name{id, type_index};
  auto found = codecs_.find(name);
  if (found == codecs_.end())
    found = codecs_.emplace(name, codec_for(registry_.schema_of(id).value_or(""), type_index)).first;
  return found->second.get();
}

}  // namespace tailrace::format
