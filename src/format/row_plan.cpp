#include "format/row_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "format/encoder.h"
#include "format/row_description.h"
#include "format/stand_in.h"

namespace tailrace::format {
namespace {

bool is_gap(const Value& value) {
  return value.kind() == Value::Kind::absent || value.kind() == Value::Kind::unchanged;
}

std::string describe_cell(const TableSchema& table, Row row, Row old_row, std::size_t index) {
  return fmt::format("{}, column {}", describe_row(table, row, old_row),
                     printable(table.columns[index].name));
}

bool holds_decimals(const Type& type) {
  if (type.kind == TypeKind::array) return holds_decimals(*type.element);
  return type.kind == TypeKind::decimal || type.kind == TypeKind::variable_decimal;
}

[[noreturn]] void reject_value(const TableSchema& table, Row row, Row old_row, std::size_t index,
                               std::string_view reason, DecimalMode decimals) {
  const bool mode_matters = decimals != DecimalMode::string && holds_decimals(table.columns[index].type);
  throw BadRecord(
      fmt::format("{}: the value cannot be represented: {}", describe_cell(table, row, old_row, index),
                  reason),
      mode_matters
          ? "set format.decimals to string, which holds every decimal"
          : "leave the table out with tables.exclude; correcting the row does not remove a change that "
            "is already in the log");
}

[[noreturn]] void reject_unsigned(const TableSchema& table, Row row, Row old_row, std::size_t index) {
  throw BadRecord(describe_cell(table, row, old_row, index) +
                      ": the value cannot be represented: it is too large for its schema's int64",
                  "set format.schemas to false, since plain JSON holds every unsigned BIGINT; that changes "
                  "the keys, so then run `tailrace resync FILE --yes`");
}

}  // namespace

RowPlan::RowPlan(TablePtr table, const FormatSettings& settings)
    : table_(std::move(table)),
      decimals_(settings.decimals),
      with_schemas_(settings.schemas),
      before_(table_->columns.size()),
      after_(table_->columns.size()) {
  for (const Column& column : table_->columns) {
    schemas_.push_back(column_schema(column, decimals_));
    converters_.emplace_back(column.type, decimals_);
  }
}

ConvertedRows RowPlan::convert(const Change& change) {
  arena_.reset();
  const Operation operation = change.operation;
  ConvertedRows rows;
  if (operation == Operation::remove || (operation == Operation::update && !change.before.empty())) {
    convert_row(change.before, {}, before_);
    rows.before = before_;
  }
  if (operation != Operation::remove && operation != Operation::truncate) {
    convert_row(change.after, rows.before.empty() ? Row{} : change.before, after_);
    rows.after = after_;
  }
  return rows;
}

void RowPlan::convert_row(Row row, Row old_row, std::span<Value> cells) {
  require(row.size() == cells.size(), "a row has a value for each column");
  for (std::size_t i = 0; i < row.size(); ++i) {
    cells[i] = is_gap(row[i]) ? fill_gap(row, old_row, i) : converters_[i].convert(row[i], arena_);
    if (cells[i].kind() == Value::Kind::invalid) [[unlikely]]
      reject_value(*table_, row, old_row, i, cells[i].text(), decimals_);
    if (with_schemas_ && exceeds_int64(schemas_[i], cells[i])) [[unlikely]]
      reject_unsigned(*table_, row, old_row, i);
  }
}

Value RowPlan::fill_gap(Row row, Row old_row, std::size_t index) {
  const Value& value = known_value(row, old_row, index);
  if (!is_gap(value)) return converters_[index].convert(value, arena_);
  if (std::ranges::find(table_->key, index) != table_->key.end()) {
    throw BadRecord(
        describe_cell(*table_, row, old_row, index) + ": the log does not carry this part of the key",
        "give the table a replica identity that covers its key");
  }
  if (value.kind() == Value::Kind::unchanged) return unchanged_stand_in(schemas_[index], arena_);
  return absent_stand_in(schemas_[index], table_->columns[index].type, decimals_, arena_);
}

}  // namespace tailrace::format
