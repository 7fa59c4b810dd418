#include <gmock/gmock.h>

#include "base/error.h"
#include "mysql/catalog/stored_definition.h"
#include "mysql/log/known_definitions.h"

namespace tailrace::mysql {
namespace {

// The stored definition is that of d.t (a uuid NOT NULL, b binary(16) NOT NULL, UNIQUE (a), UNIQUE (b)).
class MysqlDefinitions : public testing::Test {
 protected:
  MysqlDefinitions() { definitions.add(today.name, write_definition(today)); }

  Statement follow(const std::string& sql) {
    Statement statement = classify_statement({.database = "d", .text = sql});
    definitions.follow(statement);
    return statement;
  }

  TableDefinition describe(const ColumnNames& mapped, const CatalogTable* catalog,
                           const ColumnNames& key = {}, const std::string& table = "t") {
    TableMap map{.name = {"d", table}, .has_names = true, .primary_key = {mapped.front()}};
    for (const std::string& name : mapped) map.columns.push_back({.name = name});
    return definitions.describe(map, catalog, key, [&] { return catalog_is_newer; });
  }

  // The type of a column, or "" if it is not known.
  static std::string type_in(const TableDefinition& described, const std::string& column) {
    const auto found = std::ranges::find(described.columns, column, &CatalogColumn::name);
    return found == described.columns.end() ? "" : found->data_type;
  }

  CatalogTable today{.name = {"d", "t"},
                     .type = "BASE TABLE",
                     .columns = {{.name = "a", .data_type = "uuid", .column_type = "uuid"},
                                 {.name = "b", .data_type = "binary", .column_type = "binary(16)"}},
                     .keys = {{.index = "a", .columns = {"a"}}, {.index = "b", .columns = {"b"}}}};
  bool catalog_is_newer = true;
  KnownDefinitions definitions;
};

TEST_F(MysqlDefinitions, AColumnThatWasRenamedSinceKeepsItsType) {
  today.columns[0].name = "z";
  EXPECT_EQ(type_in(describe({"a", "b"}, &today), "a"), "uuid");
}

TEST_F(MysqlDefinitions, AColumnKeepsItsTypeThroughRenamesInTheBacklog) {
  follow("ALTER TABLE t RENAME COLUMN A TO m");
  follow("RENAME TABLE t TO u");
  const auto described = describe({"m", "b"}, nullptr, {}, "u");
  EXPECT_EQ(type_in(described, "m"), "uuid");
  EXPECT_TRUE(described.is_gone);
}

TEST_F(MysqlDefinitions, ANewTableInheritsNothingFromOneOfItsName) {
  follow("CREATE OR REPLACE TABLE t (a binary(16), b char(16))");
  const auto described = describe({"a", "b"}, nullptr);
  EXPECT_EQ(type_in(described, "a"), "binary");
  EXPECT_EQ(type_in(described, "b"), "");
}

TEST_F(MysqlDefinitions, AnAlterGivesTheDefinitionToStore) {
  const Statement statement = follow("ALTER TABLE t ADD c inet6 AFTER a, DROP b");
  definitions = {};
  definitions.add(today.name, statement.alterations.at(0).definition);
  const auto described = describe({"a", "c"}, nullptr);
  EXPECT_EQ(type_in(described, "a"), "uuid");
  EXPECT_EQ(type_in(described, "c"), "inet6");
}

TEST_F(MysqlDefinitions, ATypeHoldsUntilAnAlterNamesItsColumn) {
  today.columns[1].data_type = "uuid";
  EXPECT_EQ(type_in(describe({"a", "b"}, &today), "b"), "binary");
  follow("ALTER TABLE t ADD c int");
  EXPECT_EQ(type_in(describe({"a", "b", "c"}, &today), "b"), "binary");
  follow("ALTER TABLE t MODIFY `B` uuid");
  EXPECT_EQ(type_in(describe({"a", "b", "c"}, &today), "b"), "uuid");
}

TEST_F(MysqlDefinitions, TheCatalogWinsIfItWasAlteredBeforeTheRow) {
  today.columns[1].data_type = "uuid";
  catalog_is_newer = false;
  const auto described = describe({"a", "b"}, &today);
  EXPECT_EQ(type_in(described, "b"), "uuid");
}

TEST_F(MysqlDefinitions, AUniqueKeyThatWasDroppedSinceKeysTheBacklog) {
  today.keys.pop_back();
  EXPECT_THAT(describe({"a", "b"}, &today, {"b"}).key, testing::ElementsAre("b"));
  catalog_is_newer = false;
  EXPECT_THAT(describe({"a", "b"}, &today, {"b"}).key, testing::ElementsAre("a"));
}

TEST_F(MysqlDefinitions, HoldsOnlyWhatTheLogLeavesOut) {
  today.columns[1].default_text = "'secret'";
  today.columns.push_back({.name = "e", .data_type = "enum", .column_type = "enum('secret')"});
  today.columns.push_back(
      {.name = "g", .data_type = "binary", .column_type = "binary(6)", .generation_expression = "'secret'"});
  today.keys.pop_back();
  EXPECT_EQ(write_definition(today), R"j({"columns":{"a":{"column_type":"uuid","data_type":"uuid"},)j"
                                     R"j("b":{"column_type":"binary(16)","data_type":"binary"},)j"
                                     R"j("g":{"column_type":"binary(6)","data_type":"binary"}},)j"
                                     R"j("unique_keys":[{"columns":["a"],"ordered":true}],"version":1})j");
}

TEST_F(MysqlDefinitions, RefusesANewerOrBrokenDefinition) {
  for (const char* text : {R"({"version":2})", R"({"version":1,"columns":{"a":1}})", "[", "7"}) {
    EXPECT_THAT([&] { read_definition(today.name, text); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr("d.t")));
  }
}

}  // namespace
}  // namespace tailrace::mysql
