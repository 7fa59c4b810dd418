#pragma once

#include <memory>
#include <optional>

#include "pipeline/table_reader.h"
#include "postgres/captured_table.h"
#include "postgres/copy_rows.h"
#include "postgres/online/streamed_transactions.h"
#include "postgres/origin_fields.h"

namespace tailrace::postgres {

class OnlineReader final : public TableReader {
 public:
  // `publication` names the one whose row filters and column lists apply, if any. `streamed` may be null.
  OnlineReader(const SourceSettings& settings, std::string publication, TableStates stored,
               StreamedTransactions* streamed, std::stop_token stop);

  Connection& connection() { return connection_; }

  void expect_streamed() override;
  void expect_open_transactions() override;
  bool sees_expected() override;

  std::optional<TableDescription> open(const TableName& table) override;
  std::optional<KeyCursor> key_after(const KeyCursor& after, std::size_t count) override;
  void select(const RowSelection& selection) override;
  const Change* next() override;
  KeyCursor cursor() const override { return rows_.cursor(change_.table->key); }
  void close() override { connection_.query("COMMIT"); }
  Position log_end() override;
  std::int64_t now_us() override;
  Change blank_read() override;

 private:
  std::optional<Oid> begin_with_lock(const TableName& table);
  void refresh_publication(const CatalogTable& table);

  Connection connection_;
  Publishing publishing_;
  std::map<TableName, std::string> shapes_;  // Of each table, when it was last read.
  const TableStates stored_;
  StreamedTransactions* streamed_;
  StreamedTransactions::Mark expected_mark_ = 0;
  std::string expected_xid_;  // Every transaction before it must have ended.

  std::optional<CapturedTable> table_;
  CopyRows rows_{connection_};
  Arena arena_;
  OriginFields origin_;
  Change change_;
};

}  // namespace tailrace::postgres
