#include <random>

#include "codec_fixture.h"

namespace tailrace::mysql::codec_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(MysqlRows, EveryTypeCaseHasItsValueAndSchemaFromLogAndSnapshot) {
  const Json cases = Json::parse(std::ifstream(TAILRACE_SOURCE_DIR "/tests/cases/types-mysql.json"));
  for (const char* name : {"mysql types", "mariadb types"}) {
    Recording recording(name);
    const Json values = recording.agreed().at(0);
    const Json precise = recording.agreed({.values = {DecimalMode::precise}}).at(0);
    Json fields = fields_of(recording.log_decoder().schema());
    ASSERT_EQ(values.size(), cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i) {
      if (recording.flavor == Flavor::mariadb && cases[i]["type"] == "json") continue;  // It is text there.
      SCOPED_TRACE(name + cases[i].dump());
      EXPECT_EQ(values[i].dump(), cases[i]["value"].dump());
      EXPECT_EQ(precise[i], cases[i].value("precise", cases[i]["value"]));
      fields[i].erase("field");
      if (cases[i].contains("schema")) {
        EXPECT_EQ(fields[i], cases[i]["schema"]);
      }
    }
  }
}

TEST(MysqlRows, SchemasShowDefaultsAsDebeziumDoes) {
  for (const char* name : {"mysql defaults", "mariadb defaults"}) {
    Json defaults = Json::array();
    for (const Json& field : fields_of(Recording(name).log_decoder().schema()))
      defaults.push_back(field.value("default", Json()));
    EXPECT_EQ(defaults, Json::parse(R"([null, 42, "AJY=", "a'b\\\n", "NULL", "YQAA", null, "BQA=", 0,
                                        "1970-01-01T00:00:00.00Z", null, -1500000, null, "y", 2, null])"))
        << name;
  }
}

TEST(MysqlRows, ANullIsNotReplacedByTheDefault) {
  EXPECT_EQ(Recording("mysql defaults").agreed()[0][1], nullptr);
}

TEST(MysqlRows, AZeroDateIsNullOrDebeziumsFillerAndIsCounted) {
  for (const char* name : {"mysql defaults", "mariadb defaults"}) {
    Recording recording(name);
    const Json row = recording.agreed({.fillers = true})[0];
    EXPECT_EQ(Json({row[9], row[12], row[14], row[15]}), Json({"1970-01-01T00:00:00.00Z", nullptr, 2, 0}));
    EXPECT_EQ(recording.zero_dates, 8);
    const Json plain = recording.agreed()[0];
    for (const std::size_t column : {9, 12, 14, 15}) EXPECT_EQ(plain[column], nullptr);
  }
}

TEST(MysqlRows, LabelsAreConvertedFromTheirCharacterSet) {
  Recording recording("labels");
  EXPECT_EQ(recording.agreed(), Json::parse(R"([["ü", "it's,🌊,c\\d"], ["", ""]])"));
  EXPECT_EQ(fields_of(recording.log_decoder().schema())[1]["parameters"]["allowed"], R"(it's,?,c\\d)");
}

TEST(MysqlRows, InvisibleAndGeneratedColumnsArrive) {
  EXPECT_EQ(Recording("generated").agreed(), Json::parse("[[1, 7, 2, 3]]"));
}

TEST(MysqlRows, JsonIsTheServersOwnText) {
  EXPECT_EQ(Recording("json").agreed().size(), 4);
}

TEST(MysqlRows, APartialJsonUpdateGivesTheWholeDocument) {
  Recording recording("partial json");
  ASSERT_EQ(recording.events.back().first, "partial update");
  const Json rows = recording.logged();
  EXPECT_EQ(rows.at(2), rows.at(3));
  EXPECT_EQ(rows.at(4), recording.selected().at(0));
}

TEST(MysqlRows, AVectorIsAnArrayOfFloats) {
  Recording recording("vector");
  EXPECT_EQ(recording.agreed().dump(), "[[[1.5,-2.0,0.1]]]");
  EXPECT_EQ(fields_of(recording.log_decoder().schema())[0]["name"], "io.debezium.data.FloatVector");
}

TEST(MysqlRows, AMapWithNoNamesStopsAndNamesTheSetting) {
  Recording recording("minimal");
  EXPECT_EQ(recording.selected()[0][0], "hi");
  EXPECT_THAT([&] { recording.log_decoder(); }, ThrowsMessage<Failure>(HasSubstr("binlog_row_metadata")));
}

TEST(MysqlRows, TodaysCatalogDoesNotShapeAnOldRow) {
  Recording recording("generated");
  recording.table.columns = {{.name = "w", .data_type = "text"},
                             {.name = "a", .data_type = "varchar", .default_text = "x"}};
  EXPECT_EQ(recording.logged(), Json::parse("[[1, 7, 2, 3]]"));
  EXPECT_FALSE(fields_of(recording.log_decoder().schema())[1].contains("default"));
}

TEST(MysqlRows, AKeyColumnThatTheRowLacksIsRefused) {
  Recording recording("generated");
  recording.table.key = {"w"};
  EXPECT_THAT([&] { recording.log_decoder(); }, ThrowsMessage<Failure>(HasSubstr("shop.t has no column w")));
}

TEST(MariadbRows, UuidsAndAddressesAreTheServersOwnText) {
  EXPECT_EQ(Recording("addresses").agreed()[0],
            Json({"123e4567-e89b-12d3-a456-426614170000", "10.1.0.0", "2001:db8::1:1:1:1:0"}));
}

TEST(MariadbRows, CompressedColumnsAreExpanded) {
  EXPECT_EQ(Recording("compressed").agreed()[1][1].get<std::string>(), std::string(120, 'x'));
}

TEST(MariadbRows, OldTimeFormatsTakeTheirDecimalsFromTheCatalog) {
  Recording recording("old times");
  EXPECT_EQ(recording.agreed()[0], Json({-3601000000, -250000, 86401000, -500000, "2001-02-03T04:05:06Z",
                                         "2001-02-03T04:05:06.7Z"}));
  recording.table.columns.clear();
  EXPECT_THAT([&] { recording.log_decoder(); }, ThrowsMessage<Failure>(HasSubstr("MariaDB 5.3")));
}

TEST(MariadbRows, HiddenColumnsAreLeftOutAndPastVersionsMarked) {
  for (const bool dropped : {false, true}) {
    Recording recording("versioned");
    recording.table.key = parse_table_map(recording.map_bytes, Flavor::mariadb).primary_key;
    if (dropped) recording.table.columns.clear();
    recording.table.is_gone = dropped;
    const BinlogRowDecoder decoder = recording.log_decoder();
    EXPECT_THAT(decoder.schema()->key_names(), testing::ElementsAre("id"));
    EXPECT_EQ(decoder.schema()->dropped, dropped);
    std::string seen;
    for (const RowImage& image : recording.images(decoder))
      seen += values_of(decoder.schema(), image.row).dump() + (image.historical ? "past " : " ");
    EXPECT_EQ(seen, R"([1,"a"] [1,"a"] [1,"b"] [1,"a"]past [1,"b"] [1,"b"]past )");
  }
}

TEST(MysqlRows, ARowThatIsCutShortIsMalformed) {
  Recording recording("mysql types");
  const BinlogRowDecoder decoder = recording.log_decoder();
  const std::string_view whole = recording.events.at(0).second;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    ByteReader reader(whole.substr(0, size));
    EXPECT_THROW(decoder.take_row(reader, recording.arena), Malformed) << size;
  }
}

TEST(MysqlRows, DamagedBytesAreDecodedOrRefused) {
  std::mt19937 random(4);
  int refused = 0;
  for (const auto& [name, data] : recordings().items()) {
    Recording recording(name);
    for (int round = 0; round < 300; ++round) {
      std::string& bytes = round % 2 == 0 ? recording.map_bytes : recording.events.back().second;
      char& byte = bytes[random() % bytes.size()];
      const char original = std::exchange(byte, static_cast<char>(random()));
      try {
        recording.logged();
      } catch (const Malformed&) {
        ++refused;
      } catch (const Failure&) {
        ++refused;
      }
      byte = original;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tailrace::mysql::codec_test
