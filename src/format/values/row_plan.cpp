#include "format/values/row_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "format/values/bad_record.h"
#include "format/values/row_description.h"
#include "format/values/stand_in.h"

namespace tailrace::format {
namespace {

bool is_gap(const Value& value) {
  return value.kind() == Value::Kind::absent || value.kind() == Value::Kind::unchanged ||
         value.kind() == Value::Kind::zero_date;
}

std::string describe_cell(const TableSchema& table, Row row, Row old_row, std::size_t index) {
  return fmt::format("{}, column {}", describe_row(table, row, old_row),
                     printable(table.columns[index].name));
}

// The setting that could represent every value of the type, if there is one.
const char* better_mode(const Type& type, const Modes& modes) {
  switch (type.kind) {
    case TypeKind::array:
      return better_mode(*type.element, modes);
    case TypeKind::decimal:
    case TypeKind::variable_decimal:
      return modes.decimals == DecimalMode::string ? nullptr : "format.decimals to string";
    case TypeKind::time:
    case TypeKind::timestamp:
      return modes.times <= TimeMode::adaptive_micro_time ? nullptr : "format.times to adaptive";
    case TypeKind::interval:
      return modes.intervals_as_text ? nullptr : "format.intervals to string";
    case TypeKind::uint64:
      return "format.unsigned_bigint to precise";
    default:
      return nullptr;
  }
}

}  // namespace

RowPlan::RowPlan(TablePtr table, const FormatSettings& settings)
    : table_(std::move(table)),
      modes_(modes_of(settings)),
      with_schemas_(settings.key_encoding != EncodingType::json ||
                    settings.value_encoding != EncodingType::json),
      always_fills_(settings.fillers),
      has_required_fields_(settings.value_encoding == EncodingType::json_with_schema ||
                           settings.value_encoding == EncodingType::avro),
      before_(table_->columns.size()),
      after_(table_->columns.size()) {
  for (const Column& column : table_->columns) {
    schemas_.push_back(column_schema(column, modes_));
    converters_.emplace_back(column.type, modes_);
  }
}

ConvertedRows RowPlan::convert(const Change& change) {
  arena_.reset();
  const Operation operation = change.operation;
  ConvertedRows rows;
  if (operation == Operation::remove || (operation == Operation::update && !change.before.empty())) {
    convert_row(change.before, {}, before_, stand_ins_before_);
    rows.before = before_;
  }
  if (operation != Operation::remove && operation != Operation::truncate) {
    convert_row(change.after, rows.before.empty() ? Row{} : change.before, after_, stand_ins_after_);
    rows.after = after_;
  }
  return rows;
}

void RowPlan::convert_row(Row row, Row old_row, std::span<Value> cells, StandIns& stand_ins) {
  require(row.size() == cells.size(), "a row has a value for each column");
  stand_ins.fillers.clear();
  stand_ins.placeholders.clear();
  for (std::size_t i = 0; i < row.size(); ++i) {
    cells[i] = is_gap(row[i]) ? fill_gap(row, old_row, i, stand_ins) : converters_[i].convert(row[i], arena_);
    if (cells[i].kind() == Value::Kind::invalid || (with_schemas_ && exceeds_int64(schemas_[i], cells[i])))
        [[unlikely]]
      reject(row, old_row, i, cells[i]);
  }
}

void RowPlan::reject(Row row, Row old_row, std::size_t index, const Value& cell) const {
  const char* mode = better_mode(table_->columns[index].type, modes_);
  throw BadRecord(
      fmt::format(
          "{}: the value cannot be represented: {}", describe_cell(*table_, row, old_row, index),
          cell.kind() == Value::Kind::invalid ? cell.text() : "it is too large for its schema's int64"),
      mode != nullptr
          ? fmt::format("set {}; if that changes keys, then run `tailrace resync FILE --yes`", mode)
          : "leave the column out with exclude_columns in tables.rules; correcting the row does not remove a "
            "change that is already in the log");
}

Value RowPlan::fill_gap(Row row, Row old_row, std::size_t index, StandIns& stand_ins) {
  const Value& value = known_value(row, old_row, index);
  if (!is_gap(value)) return converters_[index].convert(value, arena_);
  const Schema& schema = schemas_[index];
  const Type& type = table_->columns[index].type;
  const bool in_key = std::ranges::find(table_->key, index) != table_->key.end();
  if (in_key && value.kind() != Value::Kind::zero_date) {
    throw BadRecord(
        describe_cell(*table_, row, old_row, index) + ": the log does not carry this part of the key",
        "give the table a replica identity that covers its key");
  }
  if (value.kind() == Value::Kind::unchanged) {
    stand_ins.placeholders.push_back(index);
    return unchanged_stand_in(schema, arena_);
  }
  if (always_fills_) return schema.optional ? Value() : filler_for(value, schema, type, modes_, arena_);
  if (!in_key && (schema.optional || !has_required_fields_)) return {};
  stand_ins.fillers.push_back(index);
  return in_key ? zero_date_in_key(value, type, modes_, arena_)
                : filler_for(value, schema, type, modes_, arena_);
}

}  // namespace tailrace::format
