#include "format/source_block.h"

#include <algorithm>

#include "base/error.h"
#include "base/version.h"
#include "format/json_text.h"

namespace tailrace::format {
namespace {

constexpr std::string_view streamed_member = R"(,"snapshot":null)";
constexpr std::string_view read_member = R"(,"snapshot":"true")";
constexpr std::string_view last_read_member = R"(,"snapshot":"last")";
constexpr std::string_view incremental_member = R"(,"snapshot":"incremental")";
static_assert(read_member.size() == last_read_member.size());

void write_origin(Buffer& out, const Value& value) {
  if (value.kind() == Value::Kind::integer)
    write_integer(out, value.integer());
  else if (value.kind() == Value::Kind::text)
    write_string(out, value.text());
  else
    out.append("null");
}

}  // namespace

SourceBlockWriter::SourceBlockWriter(const std::string& pipeline_name, const SourceInfo& source,
                                     const TableSchema& table)
    : opening_(R"({"version":)" + json_string("tailrace-" + std::string(version())) + R"(,"connector":)" +
               json_string(source.connector) + R"(,"name":)" + json_string(pipeline_name) + R"(,"ts_ms":)"),
      database_(R"(,"db":)" + json_string(table.database) + R"(,"sequence":)"),
      between_origins_(1) {
  for (const OriginField& field : source.fields) {
    std::string& text = between_origins_.back();
    text += ',' + json_string(field.name) + ':';
    switch (field.from) {
      case OriginField::From::schema_name:
        text += json_string(table.name.schema);
        break;
      case OriginField::From::table_name:
        text += json_string(table.name.table);
        break;
      case OriginField::From::always_null:
        text += "null";
        break;
      case OriginField::From::change:
        between_origins_.emplace_back();
        break;
    }
  }
  between_origins_.back() += '}';
}

void SourceBlockWriter::write(Buffer& out, const Change& change) {
  require(change.origin.size() + 1 == between_origins_.size(),
          "a change has the origin that its source declares");
  const Moment moment{change.time_us, change.operation == Operation::read, change.incremental};
  if (rendered_ != moment) render(moment);

  out.append(before_sequence_.view());
  write_origin(out, change.sequence);
  out.append(after_sequence_.view());
  for (std::size_t i = 0; i < change.origin.size(); ++i) {
    write_origin(out, change.origin[i]);
    out.append(between_origins_[i + 1]);
  }
}

void SourceBlockWriter::render(const Moment& moment) {
  before_sequence_.clear();
  before_sequence_.append(opening_);
  write_integer(before_sequence_, moment.time_us / 1000);
  const std::string_view snapshot_member = moment.incremental ? incremental_member : read_member;
  before_sequence_.append(moment.snapshot ? snapshot_member : streamed_member);
  before_sequence_.append(database_);

  after_sequence_.clear();
  after_sequence_.append(R"(,"ts_us":)");
  write_integer(after_sequence_, moment.time_us);
  after_sequence_.append(R"(,"ts_ns":)");
  write_integer(after_sequence_, moment.time_us);
  if (moment.time_us != 0) after_sequence_.append("000");
  after_sequence_.append(between_origins_.front());
  rendered_ = moment;
}

void mark_snapshot_end(std::span<char> event) {
  // A column can have the same name and value, but rows come before the source block. Names come after it,
  // but their quotes are escaped.
  const std::size_t found = std::string_view(event.data(), event.size()).rfind(read_member);
  require(found != std::string_view::npos, "the record that ends a snapshot is a read");
  std::ranges::copy(last_read_member, event.subspan(found).begin());
}

}  // namespace tailrace::format
