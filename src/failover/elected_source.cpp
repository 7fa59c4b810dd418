#include "failover/elected_source.h"

namespace tailrace {
namespace {

class ElectedLog final : public LogReader {
 public:
  ElectedLog(std::unique_ptr<LogReader> log, const HostPoll& poll) : log_(std::move(log)), poll_(poll) {}

  LogEvent next(Milliseconds wait) override {
    poll_.confirm();
    return log_->next(wait);
  }
  Position position() const override { return log_->position(); }
  std::string transaction_id() const override { return log_->transaction_id(); }
  std::string transaction_label() const override { return log_->transaction_label(); }
  bool has_reached(const Position& position) const override { return log_->has_reached(position); }
  void acknowledge(const Position& position) override { log_->acknowledge(position); }
  void keep_alive() override { log_->keep_alive(); }
  bool take_sign_of_life() override { return log_->take_sign_of_life(); }
  std::vector<ColumnId> columns_today(const TableName& table, const std::string& id) override {
    return log_->columns_today(table, id);
  }

 private:
  std::unique_ptr<LogReader> log_;
  const HostPoll& poll_;
};

// Only the log is cut off when the host is deposed. A snapshot may go on, since the next primary has to prove
// that it has the snapshot's position.
class ElectedSource final : public Source {
 public:
  ElectedSource(SourceConnector& host, std::unique_ptr<HostPoll> poll, const std::stop_token& stop)
      : forward_stop_(stop, [this] { stop_.request_stop(); }),
        poll_(std::move(poll)),
        source_(host.connect(stop_.get_token())) {}

  std::vector<TablePtr> discover(const State& state) override { return source_->discover(state); }
  std::vector<TableName> locked_tables() const override { return source_->locked_tables(); }
  void attach(Checkpoint& checkpoint, const std::function<void()>& save) override {
    poll_->confirm();
    source_->attach(checkpoint, save);
  }
  std::unique_ptr<Snapshot> open_snapshot() override { return source_->open_snapshot(); }
  Position begin_log() override { return source_->begin_log(); }
  Position log_end() override { return source_->log_end(); }
  std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) override {
    // The stream may be waiting for the catalog of a host that has fallen silent.
    if (!until) poll_->interrupt_when_deposed(stop_);
    return std::make_unique<ElectedLog>(source_->open_log(from, until), *poll_);
  }
  std::unique_ptr<TableReader> open_table_reader() override { return source_->open_table_reader(); }
  std::unique_ptr<TableWatch> watch_tables() override { return source_->watch_tables(); }
  std::string without_values(const TableName& table, const std::string& definition) const override {
    return source_->without_values(table, definition);
  }
  void confirm() const override { poll_->confirm(); }

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  std::unique_ptr<HostPoll> poll_;
  std::unique_ptr<Source> source_;
};

}  // namespace

std::unique_ptr<Source> while_elected(SourceConnector& host, std::unique_ptr<HostPoll> poll,
                                      const std::stop_token& stop) {
  return std::make_unique<ElectedSource>(host, std::move(poll), stop);
}

}  // namespace tailrace
