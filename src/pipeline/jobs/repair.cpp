#include "pipeline/jobs/repair.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/byte_reader.h"
#include "base/log.h"

namespace tailrace {
namespace {

std::string sortable_cursor(const Difference& difference) {
  std::string entry;
  append_sortable(entry, difference.row_number);
  for (const std::string& part : *difference.row) {
    append_sortable(entry, static_cast<std::uint32_t>(part.size()));
    entry += part;
  }
  return entry;
}

KeyCursor cursor_from(std::string_view entry) {
  ByteReader in(entry.substr(sizeof(std::uint64_t)));
  KeyCursor cursor;
  while (!in.at_end()) cursor.emplace_back(in.take(in.take_big_endian<std::uint32_t>()));
  return cursor;
}

}  // namespace

Repair::Repair(TableReader& reader, TopicStore& topics, Router& router, StreamInjector& injector,
               ChunkMerger& merger, std::stop_token stop)
    : reader_(reader),
      topics_(topics),
      router_(router),
      injector_(injector),
      merger_(merger),
      stop_(std::move(stop)) {}

bool Repair::holds_hidden_values(const TablePtr& table) {
  const std::string& topic = router_.topic_for(*table).name;
  const auto inspector = router_.inspector_for(table, true);
  bool found = false;
  topics_.read_all(topic, {}, topics_.readable_ends(topic), [&](const PastRecord& record) {
    found = found || inspector->holds_hidden(record);
    return !found;
  });
  return found;
}

void Repair::run(const TablePtr& table, bool gone, const Job& job, TruncateMode truncate) {
  removes_only_exposed_ = job.scrubs && truncate != TruncateMode::delete_keys;
  // A commit's records can be read only some time after it, and would then pass for later ones.
  topics_.settled_ends(router_.topic_for(*table).name);
  if (job.scrubs && !holds_hidden_values(table)) return;
  router_.check_readable(table);
  log::info("repair: comparing {} with its topic{}", table->name.dotted(),
            job.scrubs ? ", whose records may hold values that are now hidden" : "");
  const auto new_columns =
      job.requested || job.scrubs ? Comparison::NewColumns::ignored : Comparison::NewColumns::must_be_null;
  RecordList extra;
  Sorter cursors(std::size_t{16} << 20U);
  std::array<std::uint64_t, 3> counts{};
  {
    Comparison comparison(reader_, topics_, router_, new_columns, stop_);
    comparison.scan(table, gone, [](std::uint64_t) {});
    injector_.commit({.after = reader_.log_end()});
    compared_ends_ = topics_.settled_ends(router_.topic_for(*table).name);
    comparison.look_again(compared_ends_);
    comparison.for_each_difference([&](const Difference& difference) {
      if (job.scrubs && difference.kind == Difference::Kind::missing) return;
      ++counts.at(static_cast<std::size_t>(difference.kind));
      if (difference.kind == Difference::Kind::extra) extra.add(difference.record);
      if (difference.row) cursors.add(sortable_cursor(difference));
    });
  }
  // Removals go first, for a consumer that takes a record under an old key, or in an old partition, for the
  // same row.
  remove_records(table, extra);
  send_rows(table->name, cursors);
  log::info("repair: {} is done; {} missing, {} extra, {} different", table->name.dotted(), counts[0],
            counts[1], counts[2]);
}

void Repair::remove_records(const TablePtr& table, RecordList& extra) {
  constexpr std::size_t round_keys_max = 1'000'000;
  std::vector<RecordPlace> places;
  while (const auto place = extra.next()) {
    places.push_back(*place);
    if (places.size() < round_keys_max) continue;
    remove_round(table, places);
    places.clear();
  }
  if (!places.empty()) remove_round(table, places);
}

// These keys were not in the table at the comparison's end, and still are not unless they were written since.
void Repair::remove_round(const TablePtr& table, const std::vector<RecordPlace>& places) {
  std::vector<Hash128> keys;
  keys.reserve(places.size());
  for (const RecordPlace& place : places) keys.push_back(place.key);
  std::ranges::sort(keys);
  StreamInjector::Window window(injector_, table->name, std::move(keys));

  const Topic& topic = router_.topic_for(*table);
  PeriodicCallback periodic([this] { check_stop(stop_); });
  injector_.commit({});
  topics_.read_all(topic.name, compared_ends_, topics_.settled_ends(topic.name),
                   [&](const PastRecord& record) {
                     periodic.tick();
                     window.note(record.key);
                     return true;
                   });

  const auto encoder = router_.remover_for(*table);
  const auto inspector = router_.inspector_for(table, true);
  Change cause = reader_.blank_read();
  cause.table = table;
  Batch batch;
  const auto hand_over = [&] {
    if (!injector_.insert({.batch = std::exchange(batch, {}), .window = &window}))
      throw TableMoved(table->name);
  };
  auto next = places.begin();
  read_records(
      topics_, topic.name, compared_ends_,
      [&] { return next == places.end() ? std::nullopt : std::optional(*next++); },
      [&](const PastRecord& record) {
        if (removes_only_exposed_ && !inspector->holds_hidden(record, true)) return;
        encoder->encode_removal(cause, record, batch);
        if (batch.bytes.size() >= std::size_t{4} << 20U) hand_over();
      },
      periodic);
  hand_over();
}

void Repair::send_rows(const TableName& table, Sorter& cursors) {
  constexpr std::size_t keys_per_query_max = 2000;
  std::deque<KeyCursor> waiting;
  for (;;) {
    while (waiting.size() < keys_per_query_max) {
      const auto entry = cursors.next();
      if (!entry) break;
      KeyCursor cursor = cursor_from(*entry);
      if (waiting.empty() || waiting.back() != cursor) waiting.push_back(std::move(cursor));
    }
    if (waiting.empty()) return;
    const ChunkMerger::Chunk chunk = merger_.merge(
        table,
        [&](const TableDescription&, std::size_t rows_max) {
          const std::size_t count = std::min(rows_max, waiting.size());
          return RowSelection{.keys = {waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(count)},
                              .rows_max = count};
        },
        [](const ChunkMerger::Chunk&) { return [](State&) {}; });
    waiting.erase(waiting.begin(), waiting.begin() + std::ssize(chunk.selection.keys));
  }
}

}  // namespace tailrace
