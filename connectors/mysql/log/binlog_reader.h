#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>
#include "connector/source.h"
#include "mysql/log/change_feed.h"
#include "mysql/log/replay.h"

namespace tailrace::mysql {

// Turns the binlog into transactions and changes, and keeps the position.
//
// A transaction's last event can still undo its rows, or put them off until an XA COMMIT. So the reader first
// scans each transaction to its end, and only then delivers it. It delivers from memory if the captured
// events fit in `held_bytes_max`, and otherwise reads them from the server again. The prepared XA
// transactions share another `held_bytes_max`.
class BinlogReader final : public LogReader {
 public:
  BinlogReader(LogServer& server, LoggedTables tables, const LogPosition& from,
               std::optional<LogPosition> until, std::size_t held_bytes_max = std::size_t{4} << 20U);

  // Marks the changes that Debezium has delivered. Call it before the first next().
  void recognise(const SentChanges& sent) { sent_ = sent; }

  LogEvent next(Milliseconds wait) override;
  Position position() const override { return position_.stored(); }
  std::string transaction_id() const override;
  std::string transaction_label() const override;
  bool has_reached(const Position& position) const override { return has_reached(LogPosition::of(position)); }

  // The server purges its binlog by age alone, and expects nothing from a reader.
  void acknowledge(const Position&) override {}
  void keep_alive() override {}
  void wake() override { stream_.wake(); }
  bool can_wake() const override { return true; }
  bool take_sign_of_life() override { return std::exchange(heard_, false); }

  std::vector<ColumnId> columns_today(const TableName& table, const std::string& id) override;

 private:
  // It searches when an XA transaction ends whose rows it has not seen.
  enum class Phase : std::uint8_t { scanning, searching, delivering };

  struct Prepared {
    Group group;
    HeldEvents events;
    std::set<TableName> cascaded;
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
  std::optional<LogEvent> begin_search();
  void take_found_step(const Step& step);
  LogEvent begin_delivery(const Group& content, const HeldEvents* events);
  LogEvent end_delivery();

  LogServer& server_;
  LoggedTables tables_;
  const LogPosition from_;
  const std::optional<LogPosition> until_;
  const std::size_t held_bytes_max_;
  LogPosition position_;
  bool placed_ = false;  // Whether position_.place has come from this server, and not from the state.
  bool heard_ = false;
  DomainHistory listed_;  // MariaDB: all the GTID lists that the server has sent.

  Phase phase_ = Phase::scanning;
  EventStream stream_;
  GroupScanner scanner_;
  HeldEvents held_;
  // The table ids of the present statement, and whether each table is captured.
  std::vector<std::pair<std::uint64_t, bool>> mapped_;
  std::map<std::string, Prepared> prepared_;
  std::size_t prepared_bytes_ = 0;
  std::optional<PrepareSearch> search_;

  // The last XA transaction that ended. It is kept because content_ and the last change still point into it.
  std::map<std::string, Prepared>::node_type resolved_;
  const Group* content_ = nullptr;
  const HeldEvents* events_ = nullptr;
  std::size_t next_event_ = 0;
  std::optional<Replay> replay_;  // One that has ended is kept while the next large group may be near.
  SentChanges sent_;
  ChangeFeed feed_;
};

}  // namespace tailrace::mysql
