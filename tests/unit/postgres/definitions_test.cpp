#include "fake_log.h"

namespace tailrace::postgres::log_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The stored definition is that of `then`: t (id int PRIMARY KEY, v mood[] NOT NULL, p sale_price).
class WalDefinitions : public WalReaderTest {
 protected:
  WalDefinitions() {
    server.type_catalog = codec_test::sample_catalog();
    today.columns[1] = {.name = "v", .type = oid::array(oid::mood), .not_null = true};
    today.columns.push_back({.name = "p", .type = oid::sale_price, .default_sql = "31337"});
    then = today;
  }

  std::string text_of_then() const {
    return write_definition({then.columns, then.keys[0].columns, codec_test::sample_catalog()},
                            settings.tables);
  }

  // Reads a row that transaction `xid` wrote, and returns its shape.
  const TableSchema& row_in(std::uint32_t xid, const std::string& moods = "{sad,glad}") {
    if (changes.empty()) {
      definitions.add(then.name, std::to_string(t), text_of_then());
      stream.describe(then);
    }
    stream.begin(xid);
    stream.insert(t, {"1", moods, "1.500"});
    stream.commit();
    last_row = read_content().at(0);
    return *changes.back().table;
  }

  CatalogTable& today = server.tables[t];
  CatalogTable then;
  std::string last_row;
};

TEST_F(WalDefinitions, TypesThatWereDroppedSinceStillDecodeTheirColumns) {
  for (CatalogColumn& column : today.columns) column = {.name = column.name, .type = oid::text};
  server.type_catalog = {};
  const TableSchema& shape = row_in(20);
  EXPECT_EQ(last_row, "insert t (1,(sad,glad),1.500)");
  EXPECT_THAT(shape.columns[1].type.element->labels, ElementsAre("sad", "so so", "glad"));
  EXPECT_FALSE(shape.columns[1].nullable);
  EXPECT_EQ(shape.columns[2].type.scale, 3);
  EXPECT_EQ(shape.definition, text_of_then());
}

TEST_F(WalDefinitions, ADroppedTableKeepsItsNullability) {
  server.tables.clear();
  EXPECT_FALSE(row_in(20).columns[1].nullable);
}

TEST_F(WalDefinitions, NullabilityChangesAtTheTransactionThatChangedIt) {
  then.columns[1].not_null = false;
  server.later = {.columns = {"v"}, .first_xid = 25};
  EXPECT_TRUE(row_in(20).columns[1].nullable);
  EXPECT_TRUE(row_in(24).columns[1].nullable);
  EXPECT_EQ(server.lookups, 1);
  const TableSchema& after = row_in(26);
  EXPECT_FALSE(after.columns[1].nullable);
  EXPECT_TRUE(read_definition(after.name, after.definition).columns[1].not_null);
}

TEST_F(WalDefinitions, AColumnThatMayHaveAllowedNullAlreadyDoes) {
  today.columns[1].not_null = false;
  server.later = {.columns = {"v"}, .first_xid = 25};
  EXPECT_TRUE(row_in(20).columns[1].nullable);
}

TEST_F(WalDefinitions, TheCatalogWinsIfItChangedBeforeTheRow) {
  today.columns[1].not_null = false;
  server.later = {.columns = {"v"}, .first_xid = 15};
  EXPECT_TRUE(row_in(20).columns[1].nullable);
}

TEST_F(WalDefinitions, TheKeyKeepsItsOrderUntilItsIndexChanged) {
  then.keys[0].columns = {"id", "p"};
  today.keys[0].columns = {"p", "id"};
  server.later = {.has_keys = true, .first_xid = 25};
  EXPECT_THAT(row_in(20).key_names(), ElementsAre("id", "p"));
  EXPECT_THAT(row_in(30).key_names(), ElementsAre("p", "id"));
}

TEST_F(WalDefinitions, AnEnumKeepsItsLabelsUntilTheyWereRenamed) {
  server.type_catalog.types[oid::mood].labels[0] = "blue";
  server.later = {.enums = {oid::mood}, .first_xid = 25};
  EXPECT_THAT(row_in(20).columns[1].type.element->labels, ElementsAre("sad", "so so", "glad"));
  EXPECT_THAT(row_in(30, "{blue}").columns[1].type.element->labels, ElementsAre("blue", "so so", "glad"));
}

TEST_F(WalDefinitions, ARuleThatHidesAnyColumnKeepsLabelsOut) {
  settings.tables.rules = {{.match = {"public.other"}, .exclude_columns = {"secret"}}};
  EXPECT_THAT(row_in(20).definition, Not(HasSubstr("glad")));
}

TEST_F(WalDefinitions, ADroppedEnumWithNoStoredLabelsLearnsThemFromItsRows) {
  settings.tables.rules = {{.match = {"public.other"}, .exclude_columns = {"secret"}}};
  server.type_catalog = {};
  row_in(20, "{glad}");
  EXPECT_THAT(row_in(30, "{sad}").columns[1].type.element->labels, ElementsAre("glad", "sad"));
  EXPECT_EQ(server.lookups, 1);
}

TEST_F(WalDefinitions, HoldsNoDefaultAndNoLongListOfLabels) {
  EXPECT_THAT(text_of_then(), Not(HasSubstr("31337")));
  TypeCatalog types = codec_test::sample_catalog();
  types.types[oid::mood].labels.assign(1000, "a label");
  const std::string text = write_definition({then.columns, {}, types}, {});
  EXPECT_THAT(read_definition(then.name, text).types.types.at(oid::mood).labels, IsEmpty());
}

TEST_F(WalDefinitions, TheStoredFormStaysTheSame) {
  EXPECT_EQ(
      text_of_then(),
      R"({"columns":[["id",23,-1,true],["v",120001,-1,true],["p",20003,-1,false]],"key":["id"],)"
      R"("types":{"120001":{"array":20001,"delimiter":","},"20001":{"enum":["sad","so so","glad"]},)"
      R"("20002":{"domain":1700,"modifier":589831},"20003":{"domain":20002,"modifier":-1}},"version":1})");
}

TEST_F(WalDefinitions, RefusesANewerOrBrokenDefinition) {
  for (const char* text : {R"({"version":2,"columns":[],"key":[],"types":{}})", R"({"version":1})", "[", "7"})
    EXPECT_THAT([&] { read_definition(then.name, text); },
                testing::ThrowsMessage<Failure>(HasSubstr("public.t")));
}

}  // namespace
}  // namespace tailrace::postgres::log_test
