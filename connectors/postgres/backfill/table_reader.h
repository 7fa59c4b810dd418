#pragma once

#include <memory>
#include <optional>

#include "connector/table_reader.h"
#include "postgres/backfill/typed_row.h"
#include "postgres/catalog/captured_table.h"
#include "postgres/catalog/visibility.h"
#include "postgres/codec/origin_fields.h"
#include "postgres/snapshot/table_scan.h"

namespace tailrace::postgres {

// Reads tables in chunks for backfills, repairs and comparisons, on a connection of its own. Several readers
// can work at once: they share only `streamed`, which any thread may use.
class PostgresTableReader final : public TableReader {
 public:
  // `publication` names the publication whose row filters and column lists apply, or is empty. `streamed` is
  // null in a process that does not follow the log.
  PostgresTableReader(const SourceSettings& settings, std::string publication, TableStates stored,
                      StreamedTransactions* streamed, std::stop_token stop);

  Connection& connection() { return connection_; }

  void expect_streamed() override;
  void expect_open_transactions() override;
  void expect_writers_of(const TableName& table) override;
  bool sees_expected() override;

  std::optional<TableDescription> open(const TableName& table) override;
  std::optional<std::string> use_storage_order(const std::string& order_so_far) override;
  SqlQuoting quoting() const override;
  std::optional<KeyCursor> key_after(const KeyCursor& after, std::size_t count) override;
  void select(const RowSelection& selection) override;
  const Change* next() override;
  KeyCursor cursor() const override { return rows_.cursor(); }
  KeyCursor key() const override { return rows_.key(); }
  std::optional<TypedRow> row_with(const std::map<std::string, std::string>& texts) override {
    typed_values_.reset();
    return typed_row(connection_, *table_, texts, typed_values_);
  }
  void close() override { connection_.query("COMMIT"); }
  Position log_end() override;
  std::int64_t now_us() override;
  Change blank_read() override;

 private:
  void refresh_publication(const CatalogTable& table);
  std::optional<KeyCursor> page_after(const KeyCursor& after, std::size_t count);

  Connection connection_;
  Publishing publishing_;
  // The OID and column names that each published table had when it was last opened.
  std::map<TableName, std::string> shapes_;
  const TableStates stored_;
  StreamedTransactions* streamed_;
  StreamedTransactions::Mark expected_mark_ = 0;
  std::string expected_xid_;  // All transactions with a lower id must have ended.
  std::vector<std::uint32_t> expected_writers_;

  std::optional<CapturedTable> table_;
  std::map<std::string, ColumnOperators> operators_;
  ScanOrder order_ = ScanOrder::key;
  Oid scattered_ = 0;  // The last table that was read in the order of its pages.
  TableScan rows_{connection_};
  Arena arena_;
  Arena typed_values_;
  OriginFields origin_;
  Change change_;
};

}  // namespace tailrace::postgres
