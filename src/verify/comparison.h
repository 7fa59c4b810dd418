#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>

#include "connector/table_reader.h"
#include "routing/router.h"
#include "verify/record_list.h"

namespace tailrace {

struct Difference {
  enum class Kind : std::uint8_t { missing, extra, different };

  Kind kind = Kind::missing;
  std::string_view key_text;
  RecordPlace record;  // extra
  std::optional<KeyCursor>
      row;  // If the table has the key. It does even for an extra record in a wrong partition.
  std::uint64_t row_number = 0;  // In the order in which the table was read.
};

// The table changed shape, or came or went, during a comparison; a new one may succeed.
class TableMoved : public Outage {
 public:
  explicit TableMoved(const TableName& table)
      : Outage(table.dotted() + " was altered while it was being compared") {}
};

// Compares a topic with its table while both change, in bounded memory.
//
// The topic is read to an end E, and after that the table, so no row is older than its record. A row that is
// newer has a change on its way, which is in the topic once the pipeline has passed the end of the table's
// scan. So a key differs for certain if it has no record between E and that point. That also covers a row
// which an update moves out of the way of a scan in storage order.
class Comparison {
 public:
  // What to make of a column that was added since a record was written. After writes that the log has missed,
  // its value may be one of them.
  enum class NewColumns : std::uint8_t { ignored, must_be_null };

  Comparison(TableReader& reader, TopicStore& topics, Router& router, NewColumns new_columns,
             std::stop_token stop);

  // Reads the topic and then the table. If `gone` is set, the table must not exist, and counts as empty.
  // `on_progress` gets the rows read so far.
  void scan(const TablePtr& table, bool gone, const std::function<void(std::uint64_t)>& on_progress);

  // Clears the keys that have a record before `ends` that scan() did not see.
  void look_again(const Offsets& ends);

  // Once. A difference lasts until `visit` returns.
  void for_each_difference(const std::function<void(const Difference&)>& visit);

  std::uint64_t rows() const { return rows_; }

 private:
  struct KeyFacts;

  void scan_topic(format::TableInspector& inspector);
  void scan_table(const TableSchema& table, const std::function<void(std::uint64_t)>& on_progress);
  void add_row(const Change& row, format::TableInspector& inspector);
  std::uint8_t shape_of_digests();
  std::uint64_t digest_in(const std::vector<bool>& shape) const;
  void begin_entry(std::string_view key, char origin);
  void judge(const KeyFacts& facts, const std::function<void(const Difference&)>& visit) const;

  TableReader& reader_;
  TopicStore& topics_;
  Router& router_;
  bool lacking_is_null_;
  std::stop_token stop_;
  PeriodicCallback periodic_;

  std::string topic_;
  bool is_shared_ = false;  // Then a key that the table lacks may be another's.
  bool hides_key_ = false;
  Offsets first_ends_;
  std::uint64_t rows_ = 0;
  // Each set of the table's columns that some record has. A row is compared in its record's columns only.
  std::vector<std::vector<bool>> shapes_;
  std::vector<std::uint64_t> digests_;
  std::vector<bool> shape_;
  Sorter entries_;
  std::string entry_;
};

}  // namespace tailrace
