#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pg_result;

namespace tailrace::postgres {

// One row of a Result, which must outlive it. Asking for a column that the query lacks ends the process,
// since that is a bug.
class ResultRow {
 public:
  ResultRow(const pg_result* result, int row) : result_(result), row_(row) {}

  bool is_null(const char* column) const;
  std::string text(const char* column) const { return text(index_of(column)); }  // Empty for null.
  std::string text(int column) const;
  bool flag(const char* column) const { return text(column) == "t"; }
  char letter(const char* column) const { return text(column)[0]; }
  std::int64_t integer(const char* column) const;  // 0 for null.
  std::uint32_t oid(const char* column) const { return static_cast<std::uint32_t>(integer(column)); }

 private:
  int index_of(const char* column) const;

  const pg_result* result_;
  int row_;
};

class Result {
 public:
  explicit Result(pg_result* result);

  const pg_result* get() const { return result_.get(); }

  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  const ResultRow& at(std::size_t row) const { return rows_.at(row); }
  const ResultRow& first() const { return at(0); }

  // Returns the attnum of the table column that this result column comes from.
  int table_column(int column) const;

 private:
  struct Clear {
    void operator()(pg_result* result) const;
  };

  std::unique_ptr<pg_result, Clear> result_;
  std::vector<ResultRow> rows_;
};

}  // namespace tailrace::postgres
