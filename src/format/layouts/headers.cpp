#include "format/layouts/headers.h"

#include "format/json/json_text.h"

namespace tailrace::format {

void add_text_header(Batch& batch, std::string_view name, const Schema& schema, const Value& value) {
  if (value.is_null()) {
    batch.add_header({name, {}});
    return;
  }
  const std::size_t start = batch.bytes.size();
  write_plain_text(batch.bytes, schema, value);
  batch.add_header(name, start, false);
}

void add_context_headers(Batch& batch, const Context& context) {
  if (!context.settings.context_headers) return;
  using Text = std::pair<std::string_view, std::string_view>;
  for (const auto& [name, text] : {Text{"__debezium.context.connectorLogicalName", context.pipeline_name},
                                   Text{"__debezium.context.taskId", "0"},
                                   Text{"__debezium.context.connectorName", context.source.connector},
                                   Text{"__debezium.context.runId", context.run_id}}) {
    batch.bytes.append(text);
    batch.add_header(name, batch.bytes.size() - text.size(), false);
  }
}

void add_reread_header(Batch& batch, const Change& change, std::span<const Schema> columns) {
  if (change.reread.empty()) return;
  const std::size_t start = batch.bytes.size();
  for (const std::size_t column : change.reread) {
    batch.bytes.append(batch.bytes.size() == start ? '[' : ',');
    write_string(batch.bytes, columns[column].field);
  }
  batch.bytes.append(']');
  batch.add_header("__tailrace.reread", start, true);
}

}  // namespace tailrace::format
