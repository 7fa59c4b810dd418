#include "file/line_writer.h"
#include "format/json/json_text.h"

#include <span>

namespace tailrace::file {
namespace {

constexpr std::size_t flush_bytes = 256UL * 1024;

}  // namespace

void LineWriter::write(const Batch& batch) {
  for (const Record& record : batch.records) {
    append_line(batch, record);
    if (lines_.size() < flush_bytes && &record != &batch.records.back()) continue;
    output_(lines_.view());
    lines_.clear();
  }
  if (lines_.capacity() > 8 * flush_bytes) lines_ = Buffer();  // One huge row must not pin its memory.
}

void LineWriter::append_line(const Batch& batch, const Record& record) {
  lines_.append(R"({"topic":")");
  lines_.append(record.topic->name);
  lines_.append(R"(","key":)");
  lines_.append(batch.view(record.key).value_or("null"));
  lines_.append(R"(,"value":)");
  lines_.append(batch.view(record.value).value_or("null"));
  lines_.append(R"(,"headers":{)");
  const auto headers = std::span(batch.headers).subspan(record.first_header, record.header_count);
  for (const Header& header : headers) {
    if (&header != headers.data()) lines_.append(',');
    format::write_string(lines_, header.name);
    lines_.append(':');
    if (const auto value = batch.view(header.value); value && !header.is_json) {
      format::write_string(lines_, *value);
    } else {
      lines_.append(value.value_or("null"));
    }
  }
  lines_.append("}}\n");
}

}  // namespace tailrace::file
