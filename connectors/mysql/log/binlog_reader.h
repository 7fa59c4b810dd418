#pragma once

#include <map>
#include <optional>
#include <vector>
#include "connector/source.h"
#include "mysql/log/change_feed.h"
#include "mysql/log/replay.h"

namespace tailrace::mysql {

// A transaction's last event can still undo its rows, or put them off until an XA COMMIT. So each is read to
// its end before any of it is handed over: from memory if its captured events fit in `held_bytes_max`, or
// else by reading it again. The prepared XA transactions share as much again.
class BinlogReader final : public LogReader {
 public:
  BinlogReader(LogServer& server, LoggedTables tables, const LogPosition& from,
               std::optional<LogPosition> until, std::size_t held_bytes_max = std::size_t{4} << 20U);

  // Before the first next().
  void recognise(const SentChanges& sent) { sent_ = sent; }

  LogEvent next(Milliseconds wait) override;
  Position position() const override { return position_.stored(); }
  std::string transaction_id() const override;
  std::string transaction_label() const override;
  bool has_reached(const Position& position) const override { return has_reached(LogPosition::of(position)); }

  // The server keeps its binlog by age alone, and needs no sign of life.
  void acknowledge(const Position&) override {}
  void keep_alive() override {}

  std::vector<ColumnId> columns_today(const TableName& table, const std::string& id) override;

 private:
  enum class Phase : std::uint8_t { scanning, searching, delivering };

  struct Prepared {
    Group group;
    HeldEvents events;
  };

  // Each handles at most one event.
  std::optional<LogEvent> advance(Clock::time_point deadline);
  std::optional<LogEvent> scan(Clock::time_point deadline);
  std::optional<LogEvent> search(Clock::time_point deadline);
  std::optional<LogEvent> deliver(Clock::time_point deadline);

  std::optional<LogEvent> next_of_step();
  bool has_reached(const LogPosition& end) const;
  void hold(const Event& event);
  void note_place();
  void check_continuity(const Event& event) const;
  void take_gtid_list(const Event& event);
  std::optional<LogEvent> end_scan();
  LogEvent begin_delivery(const Group& content, const HeldEvents* events);
  LogEvent end_delivery();

  LogServer& server_;
  LoggedTables tables_;
  const LogPosition from_;
  const std::optional<LogPosition> until_;
  const std::size_t held_bytes_max_;
  LogPosition position_;
  bool placed_ = false;   // position_.place is what this server says, and no longer a stored hint.
  DomainHistory listed_;  // The first file's list, and those of what the server passed over after it.

  Phase phase_ = Phase::scanning;
  EventStream stream_;
  GroupScanner scanner_;
  HeldEvents held_;
  std::vector<std::pair<std::uint64_t, bool>>
      mapped_;  // The statement's table ids, and whether each is captured.
  std::map<std::string, Prepared> prepared_;
  std::size_t prepared_bytes_ = 0;
  std::optional<PrepareSearch> search_;

  // The last XA transaction that ended. content_ and the last change point into it after its commit too.
  std::map<std::string, Prepared>::node_type resolved_;
  const Group* content_ = nullptr;
  const HeldEvents* events_ = nullptr;
  std::size_t next_event_ = 0;
  std::optional<Replay> replay_;
  SentChanges sent_;
  ChangeFeed feed_;
};

}  // namespace tailrace::mysql
