// What the pipeline relies on in every source: connector/source.h and connector/table_reader.h.

#include <fmt/core.h>

#include "contract/subjects.h"
#include "transform/condition_sql.h"

namespace tailrace::contract {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::UnorderedElementsAre;

std::string row_text(std::int64_t key, std::int64_t version) {
  return fmt::format("{}@{}", key, version);
}

std::string row_text(const Change& change) {
  return row_text(change.after[0].integer(), change.after[1].integer());
}

// "insert t 1@5", "remove t 1" or "truncate t".
std::string change_text(const Change& change) {
  const std::string& table = change.table->name.table;
  if (change.operation == Operation::truncate) return "truncate " + table;
  if (change.operation == Operation::remove)
    return fmt::format("remove {} {}", table, change.before[0].integer());
  return fmt::format("{} {} {}", change.operation == Operation::insert ? "insert" : "update", table,
                     row_text(change));
}

// Of a RangeReader or a TableReader.
template <typename Reader>
std::vector<std::string> remaining_rows(Reader& reader, std::vector<KeyCursor>* cursors = nullptr) {
  std::vector<std::string> rows;
  while (const Change* row = reader.next()) {
    EXPECT_EQ(row->operation, Operation::read);
    rows.push_back(row_text(*row));
    if (cursors != nullptr) cursors->push_back(reader.cursor());
  }
  return rows;
}

std::vector<std::string> names_of(const std::vector<TablePtr>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TablePtr& table : tables) names.push_back(table->name.table);
  return names;
}

// A source transaction with at least one change.
struct Transaction {
  std::string id;
  std::vector<std::string> changes;
  std::vector<std::uint64_t> ordinals;
  std::vector<std::size_t> column_counts;
  Position position_inside;
  Position position_after;
};

// Each test begins with the table `t`, which is captured, and `other`, which is not.
class SourceContract : public testing::TestWithParam<Maker<SourceSubject>> {
 protected:
  SourceContract() {
    database->create("t");
    database->create("other");
  }

  // Goes through the steps of an attempt, as a new process that has `state`.
  void connect() {
    log.reset();
    source.reset();
    connector = &database->new_connector();
    source = connector->connect({});
    discovered = source->discover(state);
    source->attach(state.checkpoint, [] {});
    store(discovered);
  }

  void store(const std::vector<TablePtr>& tables) {
    state.edit_tables().clear();
    for (const TablePtr& table : tables)
      state.edit_tables()[table->name] = {.id = table->id, .key = table->key_names()};
  }

  void follow_from(const Position& position, const std::optional<Position>& until = std::nullopt) {
    state.checkpoint.position = position;
    log.reset();
    log = source->open_log(position, until);
  }

  void connect_and_follow() {
    connect();
    follow_from(source->begin_log());
  }

  // One transaction. Returns the rows.
  std::vector<std::string> insert_rows(int first, int last, const std::string& table = "t") {
    std::vector<std::string> rows;
    const int transaction = database->begin();
    for (int key = first; key <= last; ++key)
      rows.push_back(row_text(key, database->insert(transaction, table, key)));
    database->commit(transaction);
    return rows;
  }

  // Reads until `is_over` holds between two transactions, or the log finishes.
  std::vector<Transaction> read_log(const std::function<bool(const std::vector<Transaction>&)>& is_over) {
    std::vector<Transaction> transactions;
    std::optional<Transaction> open;
    for (const auto deadline = Clock::now() + std::chrono::seconds(30); open || !is_over(transactions);) {
      if (Clock::now() > deadline) throw Failure("the log does not get there");
      const LogEvent event = log->next(wait_slice);
      if (event.kind == LogEvent::Kind::finished) break;
      if (event.kind == LogEvent::Kind::begin) open = {.id = log->transaction_id()};
      if (event.kind == LogEvent::Kind::change) {
        open.value().changes.push_back(change_text(*event.change));
        open->ordinals.push_back(event.change->ordinal);
        open->column_counts.push_back(event.change->table->columns.size());
        open->position_inside = log->position();
      }
      if (event.kind != LogEvent::Kind::commit) continue;
      open.value().position_after = log->position();
      if (!open->changes.empty()) transactions.push_back(*open);
      open.reset();
    }
    return transactions;
  }

  std::vector<Transaction> read_up_to(const Position& end) {
    return read_log([&](const auto&) { return log->has_reached(end); });
  }

  std::vector<Transaction> read_to_end() { return read_up_to(source->log_end()); }

  std::vector<std::string> select(TableReader& reader, const RowSelection& selection,
                                  std::vector<KeyCursor>* cursors = nullptr) {
    EXPECT_TRUE(reader.open(t));
    reader.select(selection);
    std::vector<std::string> rows = remaining_rows(reader, cursors);
    reader.close();
    return rows;
  }

  const std::unique_ptr<SourceSubject> database = GetParam().make();
  const TableName t = database->name_of("t");
  State state;
  SourceConnector* connector = nullptr;
  std::unique_ptr<Source> source;
  std::vector<TablePtr> discovered;
  std::unique_ptr<LogReader> log;
};

auto has_changes(const std::vector<std::string>& changes) {
  return testing::Field("changes", &Transaction::changes, ElementsAreArray(changes));
}

TEST_P(SourceContract, DiscoversTheSelectedTablesWithTheirKeys) {
  connect();
  ASSERT_THAT(names_of(discovered), ElementsAre("t"));
  EXPECT_EQ(discovered[0]->name, t);
  EXPECT_THAT(discovered[0]->key_names(), ElementsAre("id"));
}

TEST_P(SourceContract, LogHasCommittedTransactionsWholeAndInTheOrderOfTheirCommits) {
  insert_rows(9, 9);
  connect_and_follow();
  const int first_begun = database->begin();
  const int first_committed = database->begin();
  const int rolled_back = database->begin();
  const std::string one = row_text(1, database->insert(first_begun, "t", 1));
  const std::string two = row_text(2, database->insert(first_committed, "t", 2));
  database->insert(rolled_back, "t", 3);
  database->insert(first_begun, "other", 1);
  const std::string updated = row_text(1, database->update(first_begun, "t", 1));
  database->remove(first_begun, "t", 9);
  database->roll_back(rolled_back);
  database->commit(first_committed);
  database->commit(first_begun);
  database->truncate("t");

  EXPECT_THAT(read_to_end(),
              ElementsAre(has_changes({"insert t " + two}),
                          has_changes({"insert t " + one, "update t " + updated, "remove t 9"}),
                          has_changes({"truncate t"})));
}

TEST_P(SourceContract, LogGoesOnFromAnyOfItsPositionsWithTheSameIdsAndOrdinals) {
  connect_and_follow();
  for (const int first : {1, 4, 7}) insert_rows(first, first + 2);
  const std::vector<Transaction> all = read_to_end();
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(std::ranges::adjacent_find(all[1].ordinals, std::greater_equal()), all[1].ordinals.end());
  EXPECT_NE(all[1].id, all[2].id);
  log->acknowledge(all[0].position_after);

  // A position that is taken inside a transaction lies before it.
  for (const Position& position : {all[0].position_after, all[1].position_inside}) {
    state.checkpoint.position = position;
    connect();
    follow_from(position);
    const std::vector<Transaction> again = read_to_end();
    ASSERT_THAT(again, ElementsAre(has_changes(all[1].changes), has_changes(all[2].changes)));
    EXPECT_EQ(again[0].id, all[1].id);
    EXPECT_EQ(again[0].ordinals, all[1].ordinals);
  }
}

TEST_P(SourceContract, PositionsRiseAndAnEndIsReachedOnlyAfterItsCommits) {
  connect_and_follow();
  const Position start = log->position();
  insert_rows(1, 1);
  insert_rows(1, 1, "other");
  const Position end = source->log_end();
  EXPECT_FALSE(log->has_reached(end));
  EXPECT_EQ(read_up_to(end).size(), 1);
  EXPECT_TRUE(connector->is_at_or_past(log->position(), end));
  EXPECT_TRUE(connector->is_at_or_past(end, start));
  EXPECT_FALSE(connector->is_at_or_past(start, end));
}

TEST_P(SourceContract, AnOldChangeKeepsTheColumnsThatItWasWrittenWith) {
  connect_and_follow();
  const std::size_t columns = discovered.at(0)->columns.size();
  insert_rows(1, 1);
  database->add_column("t");
  insert_rows(2, 2);
  const std::vector<Transaction> transactions = read_to_end();
  ASSERT_EQ(transactions.size(), 2);
  EXPECT_THAT(transactions[0].column_counts, ElementsAre(columns));
  EXPECT_THAT(transactions[1].column_counts, ElementsAre(columns + 1));
}

TEST_P(SourceContract, SnapshotHasTheRowsOfItsPositionAndTheLogHasTheRest) {
  const std::vector<std::string> rows = insert_rows(1, 3);
  connect();
  std::unique_ptr<Snapshot> snapshot = source->open_snapshot();
  const int later = database->begin();
  const std::string updated = row_text(1, database->update(later, "t", 1));
  database->remove(later, "t", 2);
  database->commit(later);

  EXPECT_THAT(snapshot->describe(t).schema->key_names(), ElementsAre("id"));
  {
    const std::unique_ptr<RangeReader> reader = snapshot->open_reader();
    reader->start(t, {});
    EXPECT_EQ(remaining_rows(*reader), rows);
  }
  const Position position = std::exchange(snapshot, nullptr)->position();
  follow_from(position);
  EXPECT_THAT(read_to_end(), ElementsAre(has_changes({"update t " + updated, "remove t 2"})));
}

TEST_P(SourceContract, LogFinishesExactlyAtALaterSnapshot) {
  connect();
  state.checkpoint.position = source->begin_log();
  const std::vector<std::string> before = insert_rows(1, 1);
  connect();
  const std::unique_ptr<Snapshot> snapshot = source->open_snapshot();
  insert_rows(2, 2);
  follow_from(*state.checkpoint.position, snapshot->position());
  EXPECT_THAT(read_log([](const auto&) { return false; }),
              ElementsAre(has_changes({"insert t " + before[0]})));
}

TEST_P(SourceContract, SnapshotRangesCoverTheTableOnceAndGoOnFromACursor) {
  const std::vector<std::string> rows = insert_rows(1, 30);
  connect();
  const std::unique_ptr<Snapshot> snapshot = source->open_snapshot();
  snapshot->describe(t);
  std::vector<KeyCursor> ends = snapshot->split(t, 4);
  EXPECT_LT(ends.size(), 4);
  ends.emplace_back();

  const std::unique_ptr<RangeReader> reader = snapshot->open_reader();
  std::vector<std::string> read;
  std::vector<KeyCursor> cursors;
  KeyCursor after;
  for (const KeyCursor& end : ends) {
    reader->start(t, {std::exchange(after, end), end});
    std::ranges::copy(remaining_rows(*reader, &cursors), std::back_inserter(read));
  }
  ASSERT_EQ(read, rows);
  reader->start(t, {cursors[8], cursors[10]});
  EXPECT_THAT(remaining_rows(*reader), ElementsAre(rows[9], rows[10]));
}

TEST_P(SourceContract, TableReaderSelectsByRangeCountKeysAndCondition) {
  const std::vector<std::string> rows = insert_rows(1, 12);
  connect_and_follow();
  const std::unique_ptr<TableReader> reader = source->open_table_reader();
  std::vector<KeyCursor> cursors;
  ASSERT_EQ(select(*reader, {.rows_max = 100}, &cursors), rows);
  EXPECT_THAT(select(*reader, {.range = {cursors[8], cursors[10]}, .rows_max = 100}),
              ElementsAre(rows[9], rows[10]));
  EXPECT_THAT(select(*reader, {.range = {.after = cursors[1]}, .rows_max = 2}),
              ElementsAre(rows[2], rows[3]));
  EXPECT_THAT(select(*reader, {.keys = {cursors[7], cursors[0]}, .rows_max = 2}),
              UnorderedElementsAre(rows[0], rows[7]));

  ASSERT_TRUE(reader->open(t));
  EXPECT_EQ(reader->key_after(cursors[1], 3), cursors[4]);
  EXPECT_EQ(reader->key_after(cursors[9], 3), std::nullopt);
  const std::string where =
      condition_sql(parse_condition("id >= 11"), std::vector<std::string>{"id"}, reader->quoting());
  reader->close();
  EXPECT_THAT(select(*reader, {.where = where, .rows_max = 100}), ElementsAre(rows[10], rows[11]));
}

TEST_P(SourceContract, TableReaderFindsNoTableThatIsGoneAndCanGoOn) {
  const std::vector<std::string> rows = insert_rows(1, 1);
  database->create("t2");
  connect_and_follow();
  database->drop("t2");
  const std::unique_ptr<TableReader> reader = connector->open_table_reader(state, {});
  EXPECT_FALSE(reader->open(database->name_of("t2")));
  EXPECT_EQ(select(*reader, {.rows_max = 100}), rows);
}

TEST_P(SourceContract, TableReaderShowsCommittedRowsOnlyAndAnEndPastThem) {
  connect_and_follow();
  const std::unique_ptr<TableReader> reader = source->open_table_reader();
  const std::vector<std::string> rows = insert_rows(1, 1);
  const int open = database->begin();
  database->insert(open, "t", 2);
  EXPECT_EQ(select(*reader, {.rows_max = 100}), rows);
  const Position end = reader->log_end();
  database->roll_back(open);
  EXPECT_THAT(read_up_to(end), ElementsAre(has_changes({"insert t " + rows[0]})));
}

TEST_P(SourceContract, TableReadersTellThatALoggedCommitIsNotVisibleYet) {
  const std::vector<std::string> old_rows = insert_rows(1, 1);
  connect_and_follow();
  const std::unique_ptr<TableReader> beside_log = source->open_table_reader();
  const std::unique_ptr<TableReader> elsewhere = database->new_connector().open_table_reader(state, {});
  const int transaction = database->begin();
  const std::string row = row_text(1, database->update(transaction, "t", 1));
  database->commit_invisibly(transaction);
  ASSERT_THAT(read_log([](const auto& read) { return !read.empty(); }),
              ElementsAre(has_changes({"update t " + row})));

  EXPECT_EQ(select(*beside_log, {.rows_max = 100}), old_rows);
  beside_log->expect_streamed();
  elsewhere->expect_open_transactions();
  EXPECT_FALSE(beside_log->sees_expected());
  EXPECT_FALSE(elsewhere->sees_expected());
  database->make_visible();
  for (TableReader* reader : {beside_log.get(), elsewhere.get()}) {
    ASSERT_TRUE(eventually([&] { return reader->sees_expected(); }));
    EXPECT_THAT(select(*reader, {.rows_max = 100}), ElementsAre(row));
  }
}

TEST_P(SourceContract, WatchListsTablesThatComeAndGoAndTheLogThenCarriesThem) {
  connect_and_follow();
  const std::unique_ptr<TableWatch> watch = source->watch_tables();
  // What the watch lists is stored, as the pipeline does, until it has no more news.
  const auto look = [&] {
    EXPECT_TRUE(eventually([&] {
      const std::optional<std::vector<TablePtr>> found = watch->look(state.tables());
      if (found) watch->capture();
      if (found) store(discovered = *found);
      return !found;
    }));
    return names_of(discovered);
  };
  EXPECT_THAT(look(), ElementsAre("t"));
  database->create("t2");
  EXPECT_THAT(look(), UnorderedElementsAre("t", "t2"));
  const std::vector<std::string> rows = insert_rows(1, 1, "t2");
  EXPECT_THAT(read_to_end(), ElementsAre(has_changes({"insert t2 " + rows[0]})));
  database->drop("t");
  EXPECT_THAT(look(), ElementsAre("t2"));
}

INSTANTIATE_TEST_SUITE_P(, SourceContract, testing::ValuesIn(sources_under_test()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tailrace::contract
