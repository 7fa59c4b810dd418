#pragma once

#include <array>
#include <vector>

#include "format/layouts/context.h"
#include "format/values/row_plan.h"

namespace tailrace::format {

// What one record tells of a change.
struct Event {
  const Change& change;
  char op;  // Debezium's letter. A changed key makes a 'd' and a 'c' of an update.
  ConvertedRows rows;
  std::int64_t now_ns;
  int earlier = 0;  // Events of the same change.

  // The letter says which rows there are, since a row of a table with no columns is empty too.
  Value before() const { return op == 'd' || !rows.before.empty() ? Value::of_list(rows.before) : Value(); }
  Value after() const { return op != 'd' && op != 't' ? Value::of_list(rows.after) : Value(); }
};

inline constexpr std::string_view last_read_mark = "last";

// The fields of Debezium's envelope that are not rows, for the events of one table.
class Envelope {
 public:
  enum Field : std::uint8_t { source, transaction, op, ts_ms, ts_us, ts_ns, field_count };

  // Both must outlive this.
  Envelope(const Context& context, const TableSchema& table);
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  // One for each Field, as are the values.
  std::vector<Schema> schemas() const;
  // They last as long as the event, and until the next call.
  std::span<const Value> values(const Event& event);

  // The schema of a field, or of a field inside one, and where values() leaves its value.
  std::pair<Schema, const Value*> find(std::string_view parent, std::string_view field) const;

  // Appends the edits that give another envelope the values that values() last gave.
  void add_edits(std::vector<Edit>& edits) const;

 private:
  Schema source_schema() const;

  const Context& context_;
  const TableSchema& table_;
  std::vector<Value> source_;
  std::vector<std::size_t> origin_places_;  // In source_, for each of Change::origin.
  std::array<Value, 3> transaction_;
  std::array<Value, field_count> values_;
  char op_ = 0;
};

}  // namespace tailrace::format
