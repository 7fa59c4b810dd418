#include "mysql/backfill/zero_key_search.h"

#include <fmt/core.h>

#include <memory>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "mysql/catalog/fingerprint.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {

bool ZeroKeySearch::advance(const TableStates& stored) {
  bool has_news = false;
  for (const auto& [name, table] : stored) {
    if (!table.is_captured() || !Memo::of(table.fingerprint).needs_search) continue;
    const auto [result, is_new] = results_.try_emplace(name);
    if (is_new) waiting_.push_back({name});
    has_news = has_news || result->second.has_value();
  }

  for (const auto deadline = Clock::now() + Milliseconds(500);
       !waiting_.empty() && Clock::now() < deadline;) {
    Search search = std::move(waiting_.front());
    waiting_.pop_front();
    try {
      results_[search.table] = read_chunk(search, stored);
      if (results_[search.table]) {
        has_news = true;
        continue;
      }
      waiting_.push_back(std::move(search));
    } catch (const Error& error) {
      check_stop(stop_);
      log::debug("the search for zero dates in {} waits: {}", search.table.dotted(), error.what());
      waiting_.push_back(std::move(search));
      reader_.reset();
      break;
    }
  }
  if (waiting_.empty()) reader_.reset();
  return has_news;
}

std::optional<ZeroKeySearch::Result> ZeroKeySearch::read_chunk(Search& search, const TableStates& stored) {
  constexpr std::size_t keys_per_chunk = 20'000;
  if (!reader_) {
    std::map<TableName, ColumnNames> keys;
    for (const auto& [name, table] : stored) keys.emplace(name, table.key);
    reader_.emplace(sibling_.open_another(stop_, Connection::Use::bulk), zero_dates_, std::move(keys), stop_);
  }
  const std::optional<TableDescription> table = reader_->open(search.table);
  std::vector<std::string> tests;
  for (const std::string& column : table ? dates_in_key(*table->schema) : ColumnNames())
    tests.push_back(fmt::format("CAST({} AS CHAR) REGEXP '^0000|-00'", sql_name(column)));

  bool is_found = false;
  KeyCursor through;
  if (!tests.empty()) {
    if (std::exchange(search.key_order, table->key_order) != table->key_order) search.after.clear();
    through = reader_->key_after(search.after, keys_per_chunk).value_or(KeyCursor());
    RowSelection selection{.where = '(' + join(tests, " OR ") + ')', .rows_max = 1};
    selection.range = {search.after, through};
    reader_->select(selection);
    while (reader_->next()) is_found = true;
  }
  if (table) reader_->close();
  if (is_found || through.empty()) return Result{is_found, reader_->log_end().text};
  search.after = std::move(through);
  return std::nullopt;
}

void ZeroKeySearch::amend(std::vector<TablePtr>& tables) const {
  for (TablePtr& table : tables) {
    const auto result = results_.find(table->name);
    Memo memo = Memo::of(table->fingerprint);
    if (result == results_.end() || !result->second || !memo.needs_search) continue;
    TableSchema amended = *table;
    memo.needs_search = false;
    if (result->second->is_found) {
      amended.fingerprint.revision = "zero dates";
    } else {
      memo.searched_until = result->second->log_end;
    }
    amended.fingerprint.memo = memo.text();
    table = std::make_shared<const TableSchema>(std::move(amended));
  }
}

}  // namespace tailrace::mysql
