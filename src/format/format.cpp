#include "format/format.h"

#include <algorithm>

#include "base/hash.h"
#include "format/encoders.h"
#include "format/layouts/layout.h"

namespace tailrace {
namespace {

std::string random_uuid() {
  std::string text = random_id() + random_id();
  text[12] = '4';
  text[16] = '8';
  for (const std::size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return text;
}

std::unique_ptr<format::Encoding> make_encoding(EncodingType type, const FormatSettings& settings,
                                                Registry* registry, const char* part) {
  if (type == EncodingType::string) return format::make_string_encoding();
  if (type != EncodingType::avro) return format::make_json_encoding(type == EncodingType::json_with_schema);
  require(registry != nullptr && settings.registry, "Avro has a registry");
  return format::make_avro_encoding(*registry, settings.registry->subjects, part);
}

}  // namespace

Format::Format(const std::string& pipeline_name, const FormatSettings& settings, const SourceInfo& source,
               std::unique_ptr<Registry> registry)
    : registry_(std::move(registry)),
      key_registry_(registry_ ? std::make_unique<format::KeyRegistry>(*registry_) : nullptr),
      context_{pipeline_name,
               settings,
               source,
               random_uuid(),
               make_encoding(settings.key_encoding, settings, key_registry_.get(), "key"),
               make_encoding(settings.value_encoding, settings, registry_.get(), "value")} {}

std::unique_ptr<TableEncoder> Format::encoder_for(TablePtr table, const Destination& to) const {
  auto* make = to.outbox != nullptr ? format::make_outbox_encoder : format::make_row_encoder;
  if (table->kind == TableSchema::Kind::messages) make = format::make_message_encoder;
  if (table->kind == TableSchema::Kind::statements) make = format::make_statement_encoder;
  return make(context_, std::move(table), to);
}

void Format::mark_last_read(Batch& batch, Record& read) const {
  const FormatSettings& settings = context_.settings;
  const Value mark = Value::of_text(format::last_read_mark);
  std::vector<format::Edit> edits;
  if (settings.type == FormatType::debezium) edits.push_back({"source", "snapshot", mark});
  for (const Metadata& field : settings.flat.fields) {
    if (field.field == "snapshot") edits.push_back({{}, field.name, mark});
  }
  const std::string value(batch.view(read.value).value_or(""));
  const std::size_t start = batch.bytes.size();
  if (!edits.empty() && context_.values->rewrite(batch.bytes, value, edits))
    read.value = batch.slice_from(start);

  for (Header& header : std::span(batch.headers).subspan(read.first_header, read.header_count)) {
    const auto wanted = std::ranges::find(settings.flat.headers, header.name, &Metadata::name);
    if (wanted == settings.flat.headers.end() || wanted->field != "snapshot") continue;
    batch.bytes.append(mark.text());
    header.value = batch.slice_from(batch.bytes.size() - mark.text().size());
  }
}

void Format::mark_commit(Batch& batch, Record& event) const {
  if (context_.settings.type == FormatType::maxwell) format::mark_maxwell_commit(batch, event);
}

}  // namespace tailrace
