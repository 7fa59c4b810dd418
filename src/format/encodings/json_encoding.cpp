#include <algorithm>
#include <nlohmann/json.hpp>

#include "format/encodings/encoding.h"
#include "format/encodings/json_rewriter.h"
#include "format/encodings/json_schema.h"
#include "format/encodings/json_value.h"
#include "format/json/json_members.h"
#include "format/json/json_text.h"
#include "format/values/widening.h"

namespace tailrace::format {
namespace {

class PlainJson final : public Serializer {
 public:
  explicit PlainJson(const Schema& schema) : writer_(schema) {}
  void write(Buffer& out, const Value& value) override { writer_.write(out, value); }

 private:
  JsonWriter writer_;
};

std::string wrapper_opening(const Schema& schema) {
  return R"({"schema":)" + schema_json(schema) + R"(,"payload":)";
}

class WrappedJson final : public Serializer {
 public:
  explicit WrappedJson(Schema schema) : writer_(schema), openings_(std::move(schema), wrapper_opening) {}

  void write(Buffer& out, const Value& value) override {
    out.append(openings_.fitting(value));
    writer_.write(out, value);
    out.append('}');
  }

 private:
  JsonWriter writer_;
  SchemaVariants<std::string> openings_;
};

// The payload of a {schema, payload} wrapper, or the whole text if it has no wrapper.
std::string_view payload_of(std::string_view json) {
  if (json.substr(0, 32).find(R"("schema")") == std::string_view::npos) return json;
  JsonMembers members(json);
  const auto schema = members.next();
  if (!schema || schema->name != R"("schema")" || !schema->value.starts_with('{')) return json;
  const auto payload = members.next();
  return payload && payload->name == R"("payload")" ? payload->value : json;
}

// Takes fields out of a value and out of its schema.
struct JsonEraser {
  std::span<const std::string_view> parents;
  std::span<const std::string> fields;

  bool is_erased(std::string_view parent, const std::string& field) const {
    return std::ranges::count(parents, parent) > 0 && std::ranges::count(fields, field) > 0;
  }

  bool leads_on(std::string_view parent, const std::string& field) const {
    return parent.empty() && !field.empty() && std::ranges::count(parents, field) > 0;
  }

  bool write_value(Buffer& out, std::string_view object, std::string_view parent) const {
    JsonMembers members(object);
    out.append('{');
    for (bool first = true; const auto member = members.next();) {
      const std::string name = name_text(member->name).value_or("");
      if (is_erased(parent, name)) continue;
      if (!std::exchange(first, false)) out.append(',');
      out.append(member->name);
      out.append(':');
      if (!leads_on(parent, name) || !member->value.starts_with('{')) {
        out.append(member->value);
      } else if (!write_value(out, member->value, name)) {
        return false;
      }
    }
    out.append('}');
    return members.reached_end();
  }

  void erase_in_schema(nlohmann::ordered_json& structure, std::string_view parent) const {
    if (!structure.contains("fields") || !structure["fields"].is_array()) return;
    nlohmann::ordered_json kept = nlohmann::ordered_json::array();
    for (nlohmann::ordered_json& field : structure["fields"]) {
      const std::string name = field.contains("field") && field["field"].is_string() ? field["field"] : "";
      if (is_erased(parent, name)) continue;
      if (leads_on(parent, name)) erase_in_schema(field, name);
      kept.push_back(std::move(field));
    }
    structure["fields"] = std::move(kept);
  }
};

class JsonEncoding : public Encoding {
 public:
  explicit JsonEncoding(bool with_schemas) : with_schemas_(with_schemas) {}

  std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string&) const override {
    if (with_schemas_) return std::make_unique<WrappedJson>(std::move(schema));
    return std::make_unique<PlainJson>(schema);
  }

  std::string schema_text(const Schema& schema) const override {
    return with_schemas_ ? wrapper_opening(schema) : "";
  }

  std::optional<std::string_view> to_json(std::string_view bytes, Buffer&) const override {
    return payload_of(bytes);
  }

  bool rewrite(Buffer& out, std::string_view bytes, std::span<const Edit> edits) const override {
    return rewriter()(out, bytes, edits);
  }

  Rewriter rewriter() const override {
    return [json = JsonRewriter()](Buffer& out, std::string_view bytes, std::span<const Edit> edits) mutable {
      const std::string_view payload = payload_of(bytes);
      const auto payload_at = static_cast<std::size_t>(payload.data() - bytes.data());
      const std::size_t start = out.size();
      out.append(bytes.substr(0, payload_at));
      const bool whole = json.rewrite(out, payload, edits);
      out.append(bytes.substr(payload_at + payload.size()));
      if (!whole) out.truncate(start);
      return whole;
    };
  }

  bool erase(Buffer& out, std::string_view bytes, std::span<const std::string_view> parents,
             std::span<const std::string> fields) const override {
    const JsonEraser eraser{parents, fields};
    const std::string_view payload = payload_of(bytes);
    const bool is_wrapped = payload.size() < bytes.size();
    const std::size_t start = out.size();
    if (is_wrapped) {
      constexpr int depth_max = 64;
      const auto is_shallow = [](int depth, auto, auto&) { return depth < depth_max; };
      auto schema = nlohmann::ordered_json::parse(member_of(bytes, "schema").value_or(""), is_shallow, false);
      if (schema.is_discarded()) return false;
      eraser.erase_in_schema(schema, {});
      out.append(R"({"schema":)" + schema.dump() + R"(,"payload":)");
    }
    const bool whole = eraser.write_value(out, payload, {});
    if (is_wrapped) out.append('}');
    if (!whole) out.truncate(start);
    return whole;
  }

 private:
  bool with_schemas_;
};

class RawBytes final : public Serializer {
 public:
  void write(Buffer& out, const Value& value) override {
    if (!value.is_null()) out.append(value.text());
  }
};

// Connect's ByteArrayConverter. What that refuses is written as by Debezium's BinaryDataConverter, with JSON
// for its delegate.
class BytesEncoding final : public JsonEncoding {
 public:
  BytesEncoding() : JsonEncoding(false) {}

  std::unique_ptr<Serializer> serializer_for(Schema schema, const std::string& topic) const override {
    if (is_text_or_bytes(schema)) return std::make_unique<RawBytes>();
    return JsonEncoding::serializer_for(std::move(schema), topic);
  }

  // A key that is a structure has the bytes that it has in JSON, but one that is bare need not.
  std::string schema_text(const Schema&) const override { return "bytes"; }
};

}  // namespace

std::unique_ptr<Encoding> make_json_encoding(bool with_schemas) {
  return std::make_unique<JsonEncoding>(with_schemas);
}

std::unique_ptr<Encoding> make_bytes_encoding() {
  return std::make_unique<BytesEncoding>();
}

}  // namespace tailrace::format
