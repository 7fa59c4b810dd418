#include "verify/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "connector/table_lock.h"
#include "metrics/progress_meter.h"

namespace tailrace {

void TableVerdict::add(const Difference& difference) {
  constexpr std::size_t examples_max = 5;
  Tally& tally = tallies.at(static_cast<std::size_t>(difference.kind));
  if (++tally.count <= examples_max) tally.examples.emplace_back(difference.key_text);
}

bool TableVerdict::differs() const {
  return std::ranges::any_of(tallies, [](const Tally& tally) { return tally.count > 0; });
}

Verifier::Verifier(const Settings& settings, SourceConnector& source, const Format& format,
                   PipelineView& pipeline, bool live, std::stop_token stop)
    : settings_(settings),
      source_(source),
      pipeline_(pipeline),
      live_(live),
      stop_(std::move(stop)),
      router_(settings, format, tables_),
      reader_(source.open_table_reader(pipeline.state(), stop_)) {
  // A key that is written during a comparison is not judged. So the backlog must be delivered first, or an
  // old write would hide a difference that a later swap or drop has made.
  if (live) {
    pipeline_.await([&, end = reader_->log_end()](const State& state) {
      return state.checkpoint.position && source_.is_at_or_past(*state.checkpoint.position, end);
    });
  }
  tables_.publish(pipeline.state().tables());
  router_.load(pipeline.state());
}

TableVerdict Verifier::verify(const TableName& table) {
  constexpr int tries_max = 3;
  if (!pipeline_.state().tables().at(table).is_captured()) {
    const bool exists = open_when_unlocked(*reader_, table, stop_).has_value();
    if (exists) reader_->close();
    return {.table = table,
            .skipped = exists ? "it is no longer captured; `tailrace check` says why" : "it is gone",
            .abandoned = exists};
  }
  if (pipeline_.state().tables().at(table).key.empty()) return {.table = table, .skipped = "it has no key"};
  if (router_.topics().keying_of(table, pipeline_.state().tables().at(table).key) != Keying::exact)
    return {.table = table,
            .skipped = "under its rule or format.skip, the last record of a key need not be a row"};
  for (int tries = 0; tries < tries_max; ++tries) {
    if (std::optional<TableVerdict> verdict = compare(table)) return std::move(*verdict);
  }
  throw Failure(table.dotted() + " was altered while it was being compared",
                "verify it again once it is left alone");
}

std::optional<TableVerdict> Verifier::compare(const TableName& table) {
  const std::optional<TableDescription> found = open_when_unlocked(*reader_, table, stop_);
  if (!found)
    throw Failure(table.dotted() + " is no longer in the database",
                  "let the pipeline run, which notices that");
  reader_->close();

  router_.transformer().check_readable(*found->schema);
  if (live_) pipeline_.topics().settled_ends(router_.topic_for(*found->schema).name);
  Comparison comparison(*reader_, pipeline_.topics(), router_, {}, stop_);
  {
    ProgressMeter meter("verify " + table.dotted(), 0, found->rows_estimated);
    const auto show = [&](std::size_t rows) {
      meter.add(rows);
      meter.show();
    };
    if (!comparison.scan(found->schema, false, show)) return std::nullopt;
  }
  const std::string& topic = router_.topic_for(*found->schema).name;
  if (live_) {
    pipeline_.await([&, end = reader_->log_end()](const State& state) {
      const auto stored = state.tables().find(table);
      const bool being_read = stored != state.tables().end() && stored->second.snapshot;
      return !being_read && state.checkpoint.position &&
             source_.is_at_or_past(*state.checkpoint.position, end);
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
  } else if (!router_.topics().tells_keys_apart(router_.topic_for(*found->schema), table)) {
    verdict.note = "its topic is shared, so extra keys were not looked for";
  } else if (verdict.differs() && settings_.tables.truncate != TruncateMode::delete_keys) {
    verdict.note = "tables.truncate is not delete, so keys that a TRUNCATE removed count as extra";
  }
  return verdict;
}

}  // namespace tailrace
