#include "pipeline/tables/drift.h"

#include <gmock/gmock.h>

namespace tailrace {
namespace {

using testing::ElementsAre;

Fingerprint numbered() {
  Fingerprint fingerprint;
  fingerprint.columns = {{.name = "id", .number = 1, .type = "int"},
                         {.name = "v", .number = 2, .type = "text"}};
  fingerprint.last_number = 2;
  return fingerprint;
}

Fingerprint with(Fingerprint fingerprint, const std::string& name) {
  fingerprint.columns.push_back({.name = name, .number = ++fingerprint.last_number, .type = "text"});
  return fingerprint;
}

Fingerprint without_last(Fingerprint fingerprint) {
  fingerprint.columns.pop_back();
  return fingerprint;
}

std::string remedy(const Fingerprint& stored, const Fingerprint& now) {
  const std::optional<Drift> drift = drift_between(stored, now);
  if (!drift) return "nothing";
  return drift->extent == Drift::Extent::every_row ? "backfill" : "repair";
}

template <typename Edit>
std::string remedy_after(Edit edit, const Fingerprint& stored = numbered()) {
  Fingerprint now = stored;
  edit(now);
  return remedy(stored, now);
}

TEST(Drift, AFirstLookSendsNothing) {
  EXPECT_EQ(remedy({}, numbered()), "nothing");
  EXPECT_EQ(next_fingerprint({}, numbered()), numbered());
}

TEST(Drift, AnotherWhereIsRepairedAlsoAtAFirstLook) {
  const auto filter = [](Fingerprint& now) { now.filter = "1"; };
  EXPECT_EQ(remedy_after(filter), "repair");
  Fingerprint filtered = numbered();
  filter(filtered);
  EXPECT_EQ(remedy(filtered, numbered()), "repair");
  EXPECT_EQ(remedy({}, filtered), "repair");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.skips_unchanged = true; }), "nothing");
}

TEST(Drift, AChangeToATestedColumnIsRepairedEvenIfThatIsLeftOut) {
  Fingerprint stored = with(numbered(), "w");
  stored.filter_columns = {"v"};
  stored.columns[1].hiding = stored.columns[2].hiding = "left out";
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[2].type = "int"; }, stored), "nothing");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].type = "int"; }, stored), "repair");
  const auto swap_names = [](Fingerprint& now) { std::swap(now.columns[1].name, now.columns[2].name); };
  EXPECT_EQ(remedy_after(swap_names, stored), "repair");
}

TEST(Drift, WhatChangesNoRecordSendsNothing) {
  EXPECT_EQ(remedy(numbered(), with(numbered(), "w")), "nothing");
  EXPECT_EQ(remedy(numbered(), without_last(numbered())), "nothing");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.storage = "vacuumed"; }), "nothing");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].labels = {7}; }), "nothing");
}

TEST(Drift, OtherRulesForFieldsAreBackfilledAndAnotherChoiceOfTopicIsRepaired) {
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.fields = "renamed"; }), "backfill");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.topics = "shop.{v}"; }), "repair");
  Fingerprint shaped = numbered();
  shaped.fields = "renamed";
  EXPECT_EQ(remedy({}, shaped), "backfill");  // A state with no fingerprints is from before such rules.
}

TEST(Drift, WhatTouchesEveryRowIsBackfilled) {
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].name = "title"; }), "backfill");
  Fingerprint filled = with(numbered(), "w");
  filled.columns.back().fills_old_rows = true;
  EXPECT_EQ(remedy(numbered(), filled), "backfill");
  EXPECT_EQ(remedy(filled, filled), "nothing");
  EXPECT_EQ(remedy_after([&](Fingerprint& now) {
              now = filled;
              now.columns[0].revision = "converted";
            }),
            "repair");
  filled.coverage = "a gap";
  EXPECT_EQ(remedy(numbered(), filled), "repair");  // Only that removes keys.
}

TEST(Drift, AnythingElseIsRepaired) {
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].type = "int"; }), "repair");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].revision = "2"; }), "repair");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.format = "flat"; }), "repair");
  Fingerprint labelled = numbered();
  labelled.columns[1].labels = {1, 2};
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].labels = {1, 3}; }, labelled), "repair");
  Fingerprint rewritten = with(numbered(), "w");
  rewritten.storage = "rewritten";
  EXPECT_EQ(remedy(numbered(), rewritten), "repair");
}

TEST(Drift, ANameThatComesBackIsRepairedOnce) {
  const Fingerprint back = with(without_last(numbered()), "v");
  EXPECT_EQ(remedy(numbered(), back), "repair");
  const Fingerprint dropped = next_fingerprint(numbered(), without_last(numbered()));
  EXPECT_THAT(dropped.lost_columns, ElementsAre("v"));
  EXPECT_EQ(remedy(dropped, with(without_last(numbered()), "w")), "nothing");
  EXPECT_EQ(remedy(dropped, back), "repair");
  EXPECT_EQ(next_fingerprint(dropped, back), back);
}

TEST(Drift, AColumnThatCameAndWentUnseenMayHaveHadAnyName) {
  const Fingerprint after = without_last(with(numbered(), "x"));
  EXPECT_EQ(remedy(numbered(), after), "nothing");
  EXPECT_EQ(remedy(next_fingerprint(numbered(), after), with(after, "x")), "repair");
  EXPECT_EQ(remedy(numbered(), with(after, "x")), "repair");
}

TEST(Drift, StatementsShowANameThatComesBack) {
  Fingerprint stored = numbered();
  EXPECT_FALSE(replace_columns(stored, {}, {"x"}));
  EXPECT_FALSE(replace_columns(stored, {"x"}, {}));
  EXPECT_TRUE(replace_columns(stored, {}, {"x"}));
  EXPECT_TRUE(replace_columns(stored, {"v"}, {"v"}));
  EXPECT_EQ(stored, numbered());
}

TEST(Drift, AColumnThatIsLeftOutDoesNotCountUntilItIsSent) {
  Fingerprint hidden = numbered();
  hidden.columns[1].hiding = "left out";
  EXPECT_EQ(remedy(numbered(), hidden), "nothing");
  EXPECT_EQ(remedy_after([](Fingerprint& now) { now.columns[1].type = "int"; }, hidden), "nothing");
  EXPECT_EQ(remedy(hidden, numbered()), "repair");
}

}  // namespace
}  // namespace tailrace
