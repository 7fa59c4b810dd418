#include "fake_server.h"
#include "mysql/snapshot/row_sql.h"

namespace tailrace::mysql {
namespace {

CatalogKey index_on(const std::string& name, const ColumnNames& columns, bool ordered = true) {
  return {name, columns, std::vector<bool>(columns.size()), ordered};
}

CatalogTable table_with(std::vector<CatalogKey> keys) {
  CatalogTable table{.name = {"d", "t"}, .type = "BASE TABLE", .keys = std::move(keys)};
  for (const char* name : {"a", "b"}) {
    table.columns.push_back({.name = name, .data_type = "int", .column_type = "int", .nullable = false});
  }
  return table;
}

ColumnNames logged_key(const ColumnNames& mapped, const std::optional<CatalogTable>& today,
                       const ColumnNames& known) {
  const TableMap map{.columns = {{.name = "a"}, {.name = "b"}}, .primary_key = mapped};
  return key_in_log(map, today ? &*today : nullptr, known);
}

TEST(KeyChoice, AUniqueIndexStaysTheKeyWhenTheServerPromotesAnother) {
  const CatalogTable table = table_with({index_on("new", {"b"}), index_on("old", {"a"})});
  EXPECT_THAT(table.definition({}).key, ElementsAre("b"));
  EXPECT_THAT(table.definition({"a"}).key, ElementsAre("a"));
  EXPECT_THAT(logged_key({"b"}, table, {"a"}), ElementsAre("a"));
}

TEST(KeyChoice, AnIndexOnPrefixesIsTheKeyThoughTheLogNamesNone) {
  EXPECT_THAT(logged_key({}, table_with({index_on("u", {"a"}, false)}), {}), ElementsAre("a"));
  EXPECT_THAT(logged_key({}, std::nullopt, {"a"}), ElementsAre("a"));
}

TEST(KeyChoice, AnIndexOnAVirtualColumnIsTheKeyThoughTheLogNamesNone) {
  CatalogKey key = index_on("u", {"a"});
  key.has_virtual_column = true;
  EXPECT_THAT(logged_key({}, table_with({key}), {}), ElementsAre("a"));
}

TEST(KeyChoice, OldRowsKeepTheKeyThatTheyWereWrittenUnder) {
  EXPECT_THAT(logged_key({"a"}, table_with({index_on("PRIMARY", {"b"})}), {"a"}), ElementsAre("a"));
  EXPECT_THAT(logged_key({}, table_with({index_on("PRIMARY", {"b"})}), {}), IsEmpty());
  EXPECT_THAT(logged_key({}, table_with({index_on("u", {"b"})}), {}), IsEmpty());
}

TEST(KeyChoice, ANewPrimaryKeyShows) {
  EXPECT_THAT(logged_key({"b"}, table_with({index_on("PRIMARY", {"b"}), index_on("u", {"a"})}), {"a"}),
              ElementsAre("b"));
}

TEST(KeyedTable, RangesFollowTheDirectionOfEachPartOfTheIndex) {
  FakeServer server;
  const KeyedTable table(table_with({{"PRIMARY", {"a", "b"}, {false, true}}}), {}, server.codec());
  EXPECT_EQ(table.ordered_rows(table.range_condition({{"1", "2"}, {"3", "4"}})),
            "FROM `d`.`t` FORCE INDEX (`PRIMARY`) WHERE (`a` > 1 OR `a` = 1 AND `b` < 2) AND "
            "(`a` < 3 OR `a` = 3 AND `b` >= 4) ORDER BY `a`, `b` DESC");
  EXPECT_NE(table.key_order(),
            KeyedTable(table_with({index_on("PRIMARY", {"a", "b"})}), {}, server.codec()).key_order());
  EXPECT_THROW(table.range_condition({{"1"}}), Failure);
}

TEST(KeyedTable, WithNoKeyIsReadInAnyOrder) {
  FakeServer server;
  EXPECT_EQ(KeyedTable(table_with({}), {}, server.codec()).ordered_rows(""), "FROM `d`.`t`");
}

}  // namespace

}  // namespace tailrace::mysql
