#include "format/schema_wrapper.h"

#include "format/envelope_schema.h"
#include "format/json_schema.h"

namespace tailrace::format {
namespace {

// A table can misfit in more ways than are worth keeping.
constexpr std::size_t variants_max = 16;

}  // namespace

SchemaWrapper::SchemaWrapper(const RowPlan& plan, std::string topic, SourceInfo source)
    : plan_(plan), topic_(std::move(topic)), source_(std::move(source)) {}

std::string_view SchemaWrapper::key_opening(Row row) {
  const std::vector<std::size_t>& key = plan_.table().key;
  widenings_.clear();
  for (const std::size_t index : key) note_widening(row, index);
  if (const auto known = keys_.find(widenings_); known != keys_.end()) return known->second;

  std::vector<Schema> fields;
  fields.reserve(key.size());
  for (std::size_t i = 0; i < key.size(); ++i)
    fields.push_back(widened(plan_.columns()[key[i]], widenings_[i]));
  return remember(keys_, key_schema(topic_, std::move(fields)));
}

std::string_view SchemaWrapper::value_opening(const ConvertedRows& rows) {
  const std::span<const Schema> columns = plan_.columns();
  widenings_.clear();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    note_widening(rows.before, i);
    note_widening(rows.after, i);
  }
  if (const auto known = values_.find(widenings_); known != values_.end()) return known->second;

  // The two rows are widened apart, since a column can be an array in one and text in the other.
  std::vector<Schema> before;
  std::vector<Schema> after;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    before.push_back(widened(columns[i], widenings_[2 * i]));
    after.push_back(widened(columns[i], widenings_[2 * i + 1]));
  }
  return remember(values_, envelope_schema(topic_, std::move(before), std::move(after), source_));
}

void SchemaWrapper::note_widening(Row row, std::size_t index) {
  widenings_.push_back(row.empty() ? Widening::none : widening_for(plan_.columns()[index], row[index]));
}

std::string_view SchemaWrapper::remember(Variants& variants, const Schema& schema) const {
  if (variants.size() == variants_max) variants.clear();
  return variants[widenings_] = R"({"schema":)" + schema_json(schema) + R"(,"payload":)";
}

}  // namespace tailrace::format
