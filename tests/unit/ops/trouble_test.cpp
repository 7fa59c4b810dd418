#include "ops/trouble.h"

#include <gmock/gmock.h>

namespace tailrace::ops {
namespace {

std::vector<std::string> lines_of(const TableStates& tables, const Findings& findings = {},
                                  const Settings& settings = {}) {
  std::vector<std::string> lines;
  for (const Trouble& trouble : find_troubles(settings, tables, findings))
    lines.push_back(std::string(kind_name(trouble)) + ' ' + trouble.table.table + ": " + trouble.reason +
                    "; " + trouble.fix);
  return lines;
}

TEST(Troubles, AreNoFirstReadNoRequestedBackfillAndNoTableThatIsGone) {
  TableStates tables;
  tables[{"s", "first"}].jobs = {Job{}, Job{.requested = true}};
  tables[{"s", "gone"}] = {.status = TableStatus::gone, .jobs = {Job{.kind = Job::Kind::repair}}};
  EXPECT_THAT(lines_of(tables, {Finding::warning("about the server", "fix")}), testing::IsEmpty());
}

TEST(Troubles, IncludeAFirstReadThatFailsButNotItsError) {
  TableStates tables;
  tables[{"s", "t"}].jobs = {Job{.error = "secret"}};
  EXPECT_THAT(lines_of(tables), testing::ElementsAre(testing::StartsWith("behind t: its first read")));
  EXPECT_THAT(lines_of(tables).at(0), testing::Not(testing::HasSubstr("secret")));
}

TEST(Troubles, NameEachCauseOnceAndTheWorstFirst) {
  TableStates tables;
  tables[{"s", "a"}].jobs = {Job{.reason = "new column"},
                             Job{.kind = Job::Kind::repair, .reason = "new column"}};
  tables[{"s", "b"}].status = TableStatus::interrupted;
  Finding keyless = Finding::warning("no key", "add one");
  keyless.left_out = {"s", "c"};
  EXPECT_THAT(lines_of(tables, {keyless}),
              testing::ElementsAre("left_out c: no key; add one", testing::StartsWith("behind b: the log"),
                                   "repairing a: new column; "));
}

TEST(Troubles, GiveATableThatIsBehindTheCommandThatCanMendIt) {
  TableStates tables;
  TableState& table = tables[{"s", "it's $x"}];
  table.behind = "why";
  EXPECT_THAT(lines_of(tables).at(0), testing::HasSubstr("tailrace resync FILE --yes"));
  table.key = {"id"};
  EXPECT_THAT(lines_of(tables).at(0), testing::HasSubstr(R"(tailrace verify FILE 's.it'\''s $x' --repair)"));
  Settings skipping;
  skipping.format.skipped.remove = true;
  EXPECT_THAT(lines_of(tables, {}, skipping).at(0), testing::HasSubstr("tailrace backfill FILE"));
}

}  // namespace
}  // namespace tailrace::ops
