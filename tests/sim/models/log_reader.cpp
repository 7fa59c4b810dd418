#include <algorithm>
#include <deque>

#include "sim/models/session.h"

namespace tailrace::sim {
namespace {

class ModelLog final : public LogReader {
 public:
  ModelLog(Connection connection, Session& session, std::size_t from, std::optional<std::size_t> until)
      : connection_(std::move(connection)),
        database_(connection_.database),
        session_(session),
        position_(from),
        until_(until) {
    connection_.query("source.open-log", [&] {
      number_ = ++database_.log_readers_opened;
      if (from < database_.acknowledged || from > database_.log().size())
        throw Failure(fmt::format("the log lacks position {}", from), "run `tailrace resync FILE --yes`");
    });
    if (session_.streamed_to == 0) session_.streamed_from = from;
  }

  LogEvent next(Milliseconds wait) override {
    const Clock::time_point deadline = connection_.runtime.now() + wait;
    connection_.hazards.pass(is_open_ ? "log.next-change" : "log.next", connection_.stop);
    check_held();
    if (is_open_) return next_in_transaction(deadline);
    for (;;) {
      if (until_ && position_ >= *until_) return {LogEvent::Kind::finished};
      if (!await_entry(deadline)) return {LogEvent::Kind::quiet};
      if (has_events(entry())) break;
      ++position_;
    }
    is_open_ = true;
    next_alteration_ = next_write_ = 0;
    for (const TableName& table : entry().stale) stale_.push_back(table);
    session_.streamed_to = position_ + 1;
    return {LogEvent::Kind::begin};
  }

  Position position() const override { return position_at(position_); }
  std::string transaction_id() const override { return std::to_string(position_); }
  std::string transaction_label() const override { return std::to_string(position_ - (is_open_ ? 0 : 1)); }
  bool has_reached(const Position& position) const override { return position_ >= entries_before(position); }

  void acknowledge(const Position& position) override {
    if (connection_.runtime.process().dead || number_ != database_.log_readers_opened) return;
    database_.acknowledged = std::max(database_.acknowledged, entries_before(position));
  }

  void keep_alive() override { check_held(); }

  std::vector<ColumnId> columns_today(const TableName& table, const std::string& id) override {
    return connection_.query("log.columns-today", [&] {
      if (!id.empty()) {
        const Definition* const today = database_.find_by_id(std::stoi(id));
        return today ? today->columns : std::vector<ColumnId>();
      }
      const Database::Table* const today = database_.find(table);
      std::vector<ColumnId> columns = today ? today->definition->columns : std::vector<ColumnId>();
      for (ColumnId& column : columns) column.number = 0;
      return columns;
    });
  }

 private:
  const LogEntry& entry() const { return database_.log()[position_]; }

  void check_held() const {
    connection_.check_open();
    if (number_ != database_.log_readers_opened && connection_.is_current())
      throw Outage("another reader has taken the log over");
  }

  // A host that is no longer the primary gets no more entries, and does not say so.
  bool await_entry(Clock::time_point deadline) {
    for (;;) {
      const bool exists = connection_.is_current() && position_ < database_.log().size();
      const Clock::time_point now = connection_.runtime.now();
      if (exists && entry().readable_at <= now) return true;
      if (now >= deadline || connection_.stop.stop_requested()) return false;
      connection_.runtime.block(&database_.log(), exists ? std::min(deadline, entry().readable_at) : deadline,
                                connection_.stop);
      check_held();
    }
  }

  bool is_wanted(const Write& write) const {
    return write.carried && session_.selection.selects(write.table->name);
  }

  // The selection plays no part, so that a split transaction is begun again after the selection has changed.
  static bool has_events(const LogEntry& entry) {
    return !entry.alterations.empty() || !entry.stale.empty() ||
           std::ranges::any_of(entry.writes, &Write::carried);
  }

  LogEvent next_in_transaction(Clock::time_point deadline) {
    if (next_alteration_ < entry().alterations.size()) {
      alteration_ = entry().alterations[next_alteration_++];
      return {.kind = LogEvent::Kind::altered, .alteration = &alteration_};
    }
    for (; next_write_ < entry().writes.size(); ++next_write_) {
      if (entry().writes[next_write_].carried) note_name(*entry().writes[next_write_].table);
      if (is_wanted(entry().writes[next_write_])) break;
    }
    std::erase_if(stale_, [&](const TableName& table) { return !session_.selection.selects(table); });
    if (!stale_.empty()) {
      stale_now_ = stale_.front();
      stale_.pop_front();
      drift_ = entry().drift;
      return {.kind = LogEvent::Kind::stale, .table = &stale_now_, .drift = &drift_};
    }
    if (next_write_ == entry().writes.size()) {
      is_open_ = false;
      ++position_;
      return {LogEvent::Kind::commit};
    }
    if (!await_change(deadline)) return {LogEvent::Kind::quiet};
    const Write& write = entry().writes[next_write_];
    Change& change = builder_.logged(shape_of(write.table), write, entry().time_us);
    change.ordinal = next_write_++;
    return {LogEvent::Kind::change, &change};
  }

  bool await_change(Clock::time_point deadline) {
    SimulatedRuntime& runtime = connection_.runtime;
    if (runtime.now() < change_due_at_)
      runtime.block(nullptr, std::min(deadline, change_due_at_), connection_.stop);
    if (runtime.now() < change_due_at_) return false;
    change_due_at_ = runtime.now() + database_.time_per_change;
    return true;
  }

  // Where tables have ids, the log shows a rename only by the name of the table's next change.
  void note_name(const Definition& table) {
    if (database_.style != Database::Style::postgres) return;
    TableName& known = session_.known_names.try_emplace(table.id, table.name).first->second;
    if (known == table.name) return;
    stale_.push_back(std::exchange(known, table.name));
    stale_.push_back(table.name);
  }

  TablePtr shape_of(const DefinitionPtr& definition) {
    auto& [known, shape] = shapes_[definition->name];
    if (std::exchange(known, definition) != definition)
      shape = std::make_shared<const TableSchema>(schema_of(database_, *definition));
    return shape;
  }

  const Connection connection_;
  Database& database_;
  Session& session_;
  int number_ = 0;
  std::size_t position_;
  const std::optional<std::size_t> until_;
  std::map<TableName, std::pair<DefinitionPtr, TablePtr>> shapes_;

  bool is_open_ = false;  // The entry at the position has been begun.
  std::size_t next_alteration_ = 0;
  std::size_t next_write_ = 0;
  std::deque<TableName> stale_;
  Clock::time_point change_due_at_;

  // What the last event points to.
  Alteration alteration_;
  TableName stale_now_;
  Drift drift_;
  ChangeBuilder builder_;
};

}  // namespace

std::unique_ptr<LogReader> open_model_log(Connection connection, Session& session, std::size_t from,
                                          std::optional<std::size_t> until) {
  return std::make_unique<ModelLog>(std::move(connection), session, from, until);
}

}  // namespace tailrace::sim
