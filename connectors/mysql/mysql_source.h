#pragma once

#include <atomic>
#include <optional>
#include <set>
#include "connector/source.h"
#include "mysql/log/known_definitions.h"
#include "mysql/log/live_server.h"
#include "mysql/log/logged_tables.h"
#include "mysql/log/schema_changes.h"
#include "mysql/log/sent_changes.h"
#include "mysql/preflight/preflight.h"

namespace tailrace::mysql {

// The key, in the source metadata, of the server whose binlog source.already_sent refers to. A resync removes
// it, since the binlog may have been reset.
inline constexpr const char* took_over_key = "took_over_on";

// One attempt's use of the database. After attach(), what open_table_reader() and watch_tables() read no
// longer changes, so any thread may call those two.
class MysqlSource final : public Source {
 public:
  MysqlSource(const Settings& settings, std::atomic<std::uint64_t>& zero_dates, std::stop_token stop);

  SourceReport check(const State* state);

  std::vector<TablePtr> discover(const State& state) override;
  std::vector<TableName> locked_tables() const override { return preflight_.plan.locked; }
  void attach(Checkpoint& checkpoint, const std::function<void()>& save) override;
  std::unique_ptr<Snapshot> open_snapshot() override;
  Position begin_log() override;
  Position log_end() override { return load_log_status(catalog_, preflight_.server).end.stored(); }
  std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) override;

  std::unique_ptr<TableReader> open_table_reader() override;
  std::unique_ptr<TableWatch> watch_tables() override;

 private:
  std::unique_ptr<LogReader> open_binlog(const Position& from, const std::optional<Position>& until,
                                         std::shared_ptr<KnownDefinitions> definitions, EarlyCatalog early);
  std::set<TableName> find_written(const LogPosition& from, const LogPosition& until);
  void forget_altered_before(const FilePlace& end);
  void recall_memos(const State& state);

  const Settings& settings_;
  std::stop_token stop_;
  Connection catalog_;
  Charsets charsets_;
  CodecContext codec_;
  Preflight preflight_;
  std::shared_ptr<KnownDefinitions> definitions_ = std::make_shared<KnownDefinitions>();
  FilePlace backlog_end_;
  SentChanges sent_;
  SchemaChanges schema_changes_;
  LoggedTables::Memory memory_;
  SharedCatalog shared_;
  LiveServer log_server_;
};

}  // namespace tailrace::mysql
