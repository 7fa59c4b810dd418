#include <algorithm>

#include "base/hash.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/pipeline_view.h"
#include "cli/verify_report.h"
#include "pipeline/progress_meter.h"

namespace tailrace::cli {
namespace {

class Verifier {
 public:
  Verifier(const Wiring& wiring, PipelineView& pipeline, bool live, std::stop_token stop)
      : wiring_(wiring),
        pipeline_(pipeline),
        live_(live),
        stop_(std::move(stop)),
        router_(wiring.settings, *wiring.format),
        reader_(wiring.source->open_table_reader(pipeline.state(), stop_)) {
    // A record that follows excuses its key, which one from before a swap or a drop must not.
    if (live) {
      pipeline_.await([&, end = reader_->log_end()](const State& state) {
        return state.checkpoint.position && wiring_.source->is_at_or_past(*state.checkpoint.position, end);
      });
    }
    router_.load(pipeline.state());
  }

  TableVerdict verify(const TableName& table) {
    constexpr int tries_max = 3;
    if (pipeline_.state().tables().at(table).absent) {
      const bool exists = reader_->open(table).has_value();
      if (exists) reader_->close();
      return {.table = table,
              .skipped = exists ? "it is no longer captured; `tailrace check` says why" : "it is gone",
              .abandoned = exists};
    }
    if (pipeline_.state().tables().at(table).key.empty()) return {.table = table, .skipped = "it has no key"};
    if (router_.topics().keying_of(table, pipeline_.state().tables().at(table).key) != Keying::exact)
      return {.table = table,
              .skipped = "under its rule or format.skip, the last record of a key need not be a row"};
    for (int tries = 1;; ++tries) {
      try {
        return compare(table);
      } catch (const TableMoved& moved) {
        if (tries == tries_max) throw Failure(moved.what(), "verify it again once it is left alone");
      }
    }
  }

 private:
  TableVerdict compare(const TableName& table) {
    const std::optional<TableDescription> found = reader_->open(table);
    if (!found)
      throw Failure(table.dotted() + " is no longer in the database",
                    "let the pipeline run, which notices that");
    reader_->close();

    router_.check_readable(found->schema);
    if (live_) pipeline_.topics().settled_ends(router_.topic_for(*found->schema).name);
    Comparison comparison(*reader_, pipeline_.topics(), router_, Comparison::NewColumns::ignored, stop_);
    {
      ProgressMeter meter("verify " + table.dotted(), 0, found->rows_estimated);
      comparison.scan(found->schema, false, [&](std::uint64_t rows) {
        meter.set(rows, found->rows_estimated);
        meter.show();
      });
    }
    const std::string& topic = router_.topic_for(*found->schema).name;
    if (live_) {
      pipeline_.await([&, end = reader_->log_end()](const State& state) {
        const auto stored = state.tables().find(table);
        const bool being_read = stored != state.tables().end() && stored->second.snapshot;
        return !being_read && state.checkpoint.position &&
               wiring_.source->is_at_or_past(*state.checkpoint.position, end);
      });
    }
    comparison.look_again(live_ ? pipeline_.topics().settled_ends(topic)
                                : pipeline_.topics().readable_ends(topic));

    TableVerdict verdict{.table = table, .rows = comparison.rows()};
    comparison.for_each_difference([&](const Difference& difference) { verdict.add(difference); });
    const auto stored = pipeline_.state().tables().find(table);
    if (verdict.differs() && !live_) {
      verdict.note = "the pipeline is not running, so changes that it has yet to deliver count too";
    } else if (verdict.differs() && stored != pipeline_.state().tables().end() &&
               !stored->second.jobs.empty()) {
      verdict.note = "the pipeline is still backfilling or repairing this table";
    } else if (router_.topics().is_shared(router_.topic_for(*found->schema))) {
      verdict.note = "its topic is shared, so extra keys were not looked for";
    } else if (verdict.differs() && wiring_.settings.tables.truncate != TruncateMode::delete_keys) {
      verdict.note = "tables.truncate is not delete, so keys that a TRUNCATE removed count as extra";
    }
    return verdict;
  }

  const Wiring& wiring_;
  PipelineView& pipeline_;
  const bool live_;
  std::stop_token stop_;
  Router router_;
  std::unique_ptr<TableReader> reader_;
};

}  // namespace

int verify(const Wiring& wiring, const VerifyOptions& options, const std::stop_token& stop) {
  PipelineView pipeline(wiring, "verify", stop);
  std::vector<TableName> tables = pipeline.keyed_tables(options.tables);
  for (const auto& [name, table] : pipeline.state().tables()) {
    if (options.tables.empty()) tables.push_back(name);
  }
  VerifyReport report{.name = wiring.settings.name, .live = wiring.sink->is_live(stop)};
  if (options.repair && !report.live) pipeline.require_live("--repair");

  Verifier verifier(wiring, pipeline, report.live, stop);
  bool abandoned = false;
  Request repair{.kind = Request::Kind::repair, .id = random_id()};
  for (const TableName& table : tables) {
    if (!pipeline.state().tables().contains(table)) continue;
    const TableVerdict& verdict = report.tables.emplace_back(verifier.verify(table));
    abandoned = abandoned || verdict.abandoned;
    if (verdict.differs()) repair.tables.push_back(table);
    if (!options.as_json) print_verdict(verdict);
  }
  if (options.repair && !repair.tables.empty()) {
    log::info("asking the pipeline to repair {} table(s)", repair.tables.size());
    pipeline.send_and_await(repair);
    // A row that goes to the dead letters is as wrong as it was.
    report.repaired = wiring.settings.sink.on_bad_record == BadRecordMode::stop ||
                      std::ranges::none_of(repair.tables, [&](const TableName& table) {
                        return verifier.verify(table).differs();
                      });
    if (!report.repaired) log::error("some rows still differ: the dead letters say why");
    if (report.repaired && !options.as_json) fmt::print("repaired\n");
  }
  if (options.as_json) print_json(report);
  return !abandoned && (repair.tables.empty() || report.repaired) ? 0 : 1;
}

}  // namespace tailrace::cli
