#include "mysql/log/schema_changes.h"

#include <gmock/gmock.h>
#include "mysql/catalog/foreign_keys.h"

namespace tailrace::mysql {
namespace {

// What follows from the last of these statements about d.t: "nothing", "some" or "every".
std::string drift_after(const std::vector<std::string>& clauses, bool is_strict = true) {
  SchemaChanges changes;
  changes.add({.name = {"d", "t"},
               .columns = {{.name = "n", .column_type = "int(11)"},
                           {.name = "v", .column_type = "varchar(20)"},
                           {.name = "e", .column_type = "enum('a','b')"}}});
  std::optional<Drift> drift;
  for (const std::string& clause : clauses) {
    const std::string sql = "ALTER TABLE t " + clause;
    const QueryEvent query{.database = "d", .text = sql, .is_strict = is_strict};
    Statement statement = classify_statement(query);
    drift = changes.follow(statement, query, {});
  }
  if (!drift) return "nothing";
  return drift->extent == Drift::Extent::every_row ? "every" : "some";
}

TEST(SchemaChanges, WhatIsKnownToChangeNoRecordOrdersNothing) {
  for (const char* clause : {"ADD w int",
                             "ADD COLUMN (a text NULL, b decimal(5,2) DEFAULT NULL COMMENT 'not null') ",
                             "ADD `default` timestamp NULL AFTER n, ALGORITHM=INSTANT, LOCK NONE",
                             "ADD period int FIRST",
                             "ADD p int REFERENCES u (a) ON DELETE SET NULL",
                             "ADD UNIQUE KEY u (n, v), DROP INDEX i",
                             "ADD CONSTRAINT c CHECK (n IS NOT NULL)",
                             "DROP v, DROP COLUMN IF EXISTS e CASCADE",
                             "DROP PRIMARY KEY, ADD PRIMARY KEY (n)",
                             "ALTER n SET DEFAULT 7",
                             "ALTER COLUMN n DROP DEFAULT",
                             "ENGINE=InnoDB COMMENT 'a, b' AUTO_INCREMENT = 5",
                             "DEFAULT CHARACTER SET = latin1",
                             "FORCE",
                             "",
                             "DISABLE KEYS",
                             "RENAME INDEX i TO j",
                             "ORDER BY n, v",
                             "PARTITION BY HASH (n) PARTITIONS 2",
                             "MODIFY n integer NOT NULL DEFAULT -1.5 COMMENT 'x'",
                             "CHANGE v v varchar(80) CHARACTER SET utf8mb4",
                             "MODIFY e enum('a', 'b', 'c')"}) {
    EXPECT_EQ(drift_after({clause}), "nothing") << clause;
  }
}

TEST(SchemaChanges, WhatFillsOrRenamesAColumnTouchesEveryRow) {
  for (const char* clause :
       {"ADD w int NOT NULL DEFAULT 7", "ADD w text NOT NULL", "ADD w char(1) DEFAULT 'x'",
        "ADD a int, ADD (b int, c int DEFAULT -1)", "RENAME COLUMN v TO title", "CHANGE v V varchar(20)"}) {
    EXPECT_EQ(drift_after({clause}), "every") << clause;
  }
}

TEST(SchemaChanges, AnythingElseIsCompared) {
  for (const char* clause :
       {"MODIFY n text", "MODIFY n int unsigned", "MODIFY n int AUTO_INCREMENT", "MODIFY e enum('b','a')",
        "MODIFY v varchar(20) CHARSET binary", "MODIFY unknown int", "ADD w int AS (n + 1)", "ADD w serial",
        "ADD w int DEFAULT (n)", "ADD w timestamp", "ADD IF NOT EXISTS w int DEFAULT 1", "ENGINE = BLACKHOLE",
        "CONVERT TO CHARACTER SET ascii", "ADD SYSTEM VERSIONING", "COMMENT 'x' NEW_OPTION = 1",
        "ADD w int NOT NULL, SOMETHING NEW", "MODIFY n text, ADD w int DEFAULT 1"}) {
    EXPECT_EQ(drift_after({clause}), "some") << clause;
  }
  EXPECT_EQ(drift_after({"MODIFY v varchar(5)"}, false), "some");
}

TEST(SchemaChanges, AColumnsTypeIsFollowedFromOneStatementToTheNext) {
  EXPECT_EQ(drift_after({"MODIFY n text", "MODIFY n int"}), "some");
  EXPECT_EQ(drift_after({"RENAME COLUMN n TO m", "MODIFY M int COMMENT 'x'"}), "nothing");
  EXPECT_EQ(drift_after({"ADD w date", "MODIFY w date COMMENT 'x'"}), "nothing");
}

TEST(SchemaChanges, AnAlterListsTheColumnsThatItDropsAndAdds) {
  const Alteration alteration =
      classify_statement({.text = "ALTER TABLE t DROP v, DROP KEY k, ADD v text, ADD KEY (v), MODIFY n int"})
          .alterations.at(0);
  EXPECT_THAT(alteration.dropped_columns, testing::ElementsAre("v"));
  EXPECT_THAT(alteration.added_columns, testing::ElementsAre("v"));
}

TEST(ForeignKeyGraph, FollowsOnlyTheActionsThatAChangeSetsOff) {
  ForeignKeyGraph graph;
  const auto define = [&](const std::string& table, const std::string& keys) {
    graph.set({"d", table},
              parse_foreign_keys("CREATE TABLE x (a int COMMENT 'FOREIGN KEY', " + keys + ")", "d"));
  };
  define("child", "CONSTRAINT `f` FOREIGN KEY (`p`) REFERENCES `o`.`parent` (`ID`) ON DELETE SET NULL");
  define("deleted", "FOREIGN KEY (c) REFERENCES child (id) ON DELETE CASCADE ON UPDATE NO ACTION");
  define("updated", "FOREIGN KEY (p) REFERENCES child (p) ON DELETE RESTRICT ON UPDATE CASCADE");
  define("circle", "FOREIGN KEY (up) REFERENCES circle (id) ON DELETE CASCADE");
  const auto reached = [&](const TableName& table, const RowEffect& effect) {
    std::set<TableName> tables;
    graph.follow(table, effect, tables);
    std::string names;
    for (const TableName& name : tables) names += name.table + ' ';
    return names;
  };
  EXPECT_EQ(reached({"o", "parent"}, {.deletes = true}), "child updated ");
  EXPECT_EQ(reached({"o", "parent"}, {.updates_any = true}), "");
  EXPECT_EQ(reached({"d", "child"}, {.deletes = true}), "deleted ");
  EXPECT_EQ(reached({"d", "child"}, {.updated = {"id"}}), "");
  EXPECT_EQ(reached({"d", "circle"}, {.deletes = true}), "circle ");
}

}  // namespace
}  // namespace tailrace::mysql
