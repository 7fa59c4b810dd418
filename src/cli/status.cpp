#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/left_out.h"
#include "cli/verify_report.h"
#include "ops/status_json.h"
#include "transform/hidden_columns.h"

namespace tailrace::cli {
namespace {

struct Status {
  std::string name;
  State state;
  bool live = false;
  SourceLag lag;
  std::optional<std::string> source_error;
  std::vector<std::string> followed;  // The columns that are hidden though no rule names them.
  std::vector<ops::Trouble> troubles;

  const char* phase() const {
    if (has_rows_to_read(state.tables())) return "snapshot";
    if (!state.checkpoint.position) return "new";
    return state.checkpoint.snapshot_only ? "done" : "streaming";
  }

  std::optional<double> checkpoint_age_seconds() const {
    if (state.checkpoint.written_at_ms == 0) return std::nullopt;
    return seconds_since(state.checkpoint.written_at_ms);
  }

  // An upper bound: the time since the last delivered transaction committed, or 0 if the log holds nothing
  // after it.
  std::optional<double> lag_seconds() const {
    if (lag.behind_bytes == 0) return 0;
    if (!lag.behind_bytes || state.checkpoint.source_time_us == 0) return std::nullopt;
    return seconds_since(state.checkpoint.source_time_us / 1000);
  }

  static double seconds_since(std::int64_t time_ms) {
    return static_cast<double>(std::max<std::int64_t>(wall_time_ms() - time_ms, 0)) / 1000;
  }
};

void print_json(const Status& status) {
  using Json = nlohmann::ordered_json;
  const Checkpoint& checkpoint = status.state.checkpoint;
  Json tables = Json::array();
  for (const auto& [name, table] : status.state.tables()) {
    Json& entry = tables.emplace_back(ops::table_json(name, table));
    // An error may quote a condition, so it is shown here but not over HTTP.
    if (!table.jobs.empty() && !table.jobs.front().error.empty())
      entry["jobs"][0]["error"] = table.jobs.front().error;
    if (table.verification && !table.verification->error.empty())
      entry["verification"]["error"] = table.verification->error;
    if (table.unread == Unread::by_rule) entry["unread"] = true;
  }
  const std::optional<double> age = status.checkpoint_age_seconds();
  Json json{{"name", status.name},
            {"state", status.phase()},
            {"live", status.live},
            {"instance", checkpoint.instance.empty() ? Json() : Json(checkpoint.instance)},
            {"position", checkpoint.position ? Json(checkpoint.position->text) : Json()},
            {"checkpoint_age_seconds", age ? Json(*age) : Json()}};
  ops::add_log_fields(json, status.lag, status.lag_seconds());
  json["source_error"] = status.source_error ? Json(*status.source_error) : Json();
  json["tables"] = tables;
  json["troubles"] = ops::troubles_json(status.troubles);
  json["hidden"] = status.followed;
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const Status& status) {
  const auto line = [](std::string_view label, const std::string& text) {
    fmt::print("{:<13} {}\n", label, printable(text));
  };
  const Checkpoint& checkpoint = status.state.checkpoint;
  line("pipeline", status.name);
  line("state", fmt::format("{}, {}", status.phase(),
                            status.live ? "running as " + checkpoint.instance : "not running"));
  if (checkpoint.position) {
    line("position", fmt::format("{}, stored {} ago", checkpoint.position->text,
                                 describe_seconds(status.checkpoint_age_seconds().value_or(0))));
  }
  if (status.lag.behind_bytes) {
    const auto seconds = status.lag_seconds();
    line("lag", describe_bytes(*status.lag.behind_bytes) +
                    (seconds > 0 ? ", at most " + describe_seconds(*seconds) : ""));
  }
  if (status.lag.retained_bytes) line("retained log", describe_bytes(*status.lag.retained_bytes));
  if (status.lag.room_bytes) line("room left", describe_bytes(*status.lag.room_bytes));
  if (status.lag.wait) {
    line("waiting", status.lag.wait->text);
    line("  fix", status.lag.wait->fix);
  }
  line("tables", std::to_string(status.state.tables().size()));
  for (const auto& [name, table] : status.state.tables()) {
    if (!table.is_captured()) line("not captured", name.dotted());
    if (table.unread == Unread::by_rule) line("never read", name.dotted());
    for (const Job& job : table.jobs) {
      line(ops::kind_name(job),
           name.dotted() + (job.rows_read > 0
                                ? fmt::format(": {} of about {} rows", job.rows_read, job.rows_estimated)
                                : ""));
      if (!job.error.empty()) line("  failing", job.error);
    }
    if (!table.snapshot) continue;
    const SnapshotProgress& read = *table.snapshot;
    line("snapshot",
         name.dotted() + (read.ranges.empty()
                              ? ": not begun"
                              : fmt::format(": {} of about {} rows", read.rows_read, read.rows_estimated)));
  }
  for (const auto& [label, text] : describe_verifications(status.state.tables())) line(label, text);
  for (const ops::Trouble& trouble : status.troubles) {
    line(ops::kind_label(trouble), trouble.table.dotted());
    line("  why", trouble.reason);
    if (!trouble.fix.empty()) line("  fix", trouble.fix);
  }
  for (const std::string& column : status.followed) line("hidden", column);
}

std::vector<std::string> describe_followed(const State& state, const TableSettings& settings) {
  HiddenColumns hidden(settings);
  hidden.load(state);
  std::vector<std::string> lines;
  for (const auto& [name, table] : state.tables()) {
    const TableRule rule = hidden.rule_for(name);
    for (const TableRule::Followed& followed : rule.followed) lines.push_back(followed.describe(rule.table));
  }
  return lines;
}

}  // namespace

int status(const Wiring& wiring, bool as_json, const std::stop_token& stop) {
  Status status{.name = wiring.settings.name,
                .state = wiring.sink->read_state(stop).value_or(State{}),
                .live = wiring.sink->seems_live(stop)};
  status.followed = describe_followed(status.state, wiring.settings.tables);
  try {
    status.lag = wiring.source->lag(status.state.checkpoint, stop);
  } catch (const Error& error) {
    status.source_error = error.what();
    log::error("the lag is not known: {}", error.what());
  }
  const Findings left_out = status.source_error ? Findings() : find_left_out(wiring, status.state, stop);
  status.troubles = ops::find_troubles(wiring.settings, status.state.tables(), left_out);
  if (as_json) {
    print_json(status);
  } else {
    print_text(status);
  }
  return status.source_error ? 1 : 0;
}

}  // namespace tailrace::cli
