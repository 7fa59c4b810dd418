#include "base/text.h"
#include "codec_fixture.h"
#include "fake_server.h"

namespace tailrace::mysql {
namespace {

auto malformed_with(const char* words) {
  return testing::ThrowsMessage<Malformed>(HasSubstr(words));
}

std::string deflated(const std::string& plain) {
  uLongf size = ::compressBound(plain.size());
  std::string packed(size, '\0');
  ::compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
             plain.size());
  return packed.substr(0, size);
}

TEST(MysqlLimits, MuchMemoryIsTakenOnlyForBytesThatAreThere) {
  const std::string plain(3'000'000, 'a');
  const std::string packed = deflated(plain);
  std::string room;
  const auto inflated = [&](const std::string& input, std::size_t size) {
    return inflate_exactly(input, Deflated::with_frame, size, [&] {
      room.resize(size);
      return room.data();
    });
  };
  EXPECT_THAT([&] { inflated(std::string(1'000'000, 'x'), 1'000'000'000); }, malformed_with("damaged"));
  EXPECT_THAT([&] { inflated(packed, plain.size() - 1); }, malformed_with("damaged"));
  EXPECT_THAT([&] { inflated(packed, plain.size() + 1); }, malformed_with("damaged"));
  EXPECT_THAT([&] { inflated(packed.substr(0, packed.size() - 1), plain.size()); },
              malformed_with("damaged"));
  EXPECT_THAT(room, IsEmpty());
  EXPECT_TRUE(inflated(packed, plain.size()) == plain);
  EXPECT_EQ(inflated(deflated(""), 0), "");
}

TEST(MysqlLimits, AnInnerEventPast2GiBIsRefusedAtItsHeader) {
  const std::string payload = '\0' + bare_event(EventType::write_rows, "", 0, 0, event_bytes_max);
  PayloadReader reader;
  reader.open(payload);
  EXPECT_THAT([&] { reader.next(); }, malformed_with("impossible size"));
}

TEST(MysqlLimits, AGtidThatNoPositionCouldHoldIsRefused) {
  FakeServer server;
  server.gtid(std::uint64_t{1} << 63U);
  server.query("FLUSH TABLES");
  EXPECT_THAT(read_failure(server, {.from = LogPosition{.gtids = GtidSet()}}),
              HasSubstr("wrong number or tag"));

  const std::string tagged = codec_test::unhex("024000000002" + std::string(32, '2') + "0461090604") + "a ";
  EXPECT_THAT([&] { parse_group_start({.type = EventType::tagged_gtid, .body = tagged}); },
              malformed_with("wrong number or tag"));

  const std::string set = GtidSet::parse(first_uuid + ":ab:1").value().encoded();
  EXPECT_THROW(GtidSet::decode(std::string(set).replace(set.find("ab"), 2, "a,")), Malformed);
  EXPECT_THROW(GtidSet::decode(set.substr(0, set.size() - 1) + '\x80'), Malformed);
}

TEST(MysqlLimits, APlaceThatNoPositionCouldHoldIsRefused) {
  EXPECT_EQ(parse_rotate(little_endian(4, 8) + "é:.000002"), (FilePlace{"é:.000002", 4}));
  for (const char* file : {"", "binlog", "\xE9.000002"})
    EXPECT_THROW(parse_rotate(little_endian(4, 8) + file), Malformed);
  for (const std::uint64_t offset : {std::uint64_t{3}, ~std::uint64_t{0}})
    EXPECT_THROW(parse_rotate(little_endian(offset, 8) + "b.000002"), Malformed);
  // Under GTIDs the stream would step towards it for ever.
  EXPECT_THROW(LogPosition::of({"gtids= file=b.000001:18446744073709551615 server=a"}), Failure);
}

TEST(MysqlLimits, AnXaIdHasPartsOf64Bytes) {
  const auto body = [](std::size_t size) {
    return '\0' + little_endian(1, 4) + little_endian(size, 4) + little_endian(0, 4) + std::string(size, 'a');
  };
  EXPECT_EQ(parse_xa_prepare(body(64)).xid.size(), 128 + 3);
  EXPECT_THAT([&] { parse_xa_prepare(body(65)); }, malformed_with("too long"));
}

// In quadratic time this fails by the test's time limit.
TEST(MysqlLimits, SetsWithManyGapsAreComparedQuickly) {
  GtidSet set;
  for (std::uint64_t number = 1; number < 1'000'000; number += 2) set.add({}, number);
  EXPECT_TRUE(set.without(set).empty());
}

TEST(MysqlLimits, ATableMapCannotRepeatItsMetadataOrListEndlessLabels) {
  EXPECT_THAT([] { parse_table_map(table_map_body('t') + "\4\3\2id", Flavor::mysql); },
              malformed_with("twice"));
  // d.t with one ENUM, and a count of 65,536 labels.
  const std::string map = codec_test::unhex(
      "0000000000000000016400017400"
      "01fe02f70200"
      "0604fd000001");
  EXPECT_THAT([&] { parse_table_map(map, Flavor::mysql); }, malformed_with("too many labels"));
}

TEST(MysqlLimits, ADecimalOfAnImpossibleSizeIsRefused) {
  FakeServer server;
  for (const int scale : {-1, 2'000'000'000}) {
    const TableDefinition table{
        .columns = {{.data_type = "decimal", .precision = 2'000'000'000, .scale = scale}}};
    EXPECT_THAT([&] { SnapshotRowDecoder(table, server.codec()); }, malformed_with("impossible size"));
  }
}

TEST(MysqlNames, StrayBytesInAStatementDoNotHideItsTable) {
  FakeServer server;
  LoggedTables tables(server, TableSelection({}), {});
  const auto truncated = [&](std::string_view text, std::uint16_t collation) {
    return tables.follow_statement({.database = "d", .text = text, .client_collation = collation}, true)
        .truncated->name.table;
  };
  EXPECT_EQ(truncated("TRUNCATE caf\xE9 /* \xFF */", 8), "café");
  EXPECT_EQ(truncated("TRUNCATE café /* \xFF */", 63), "café");
  EXPECT_TRUE(is_utf8(truncated("TRUNCATE caf\xE9", 0)));
}

TEST(MysqlNames, ADatabaseThatIsNotUtf8IsRefused) {
  std::string body = query_body("TRUNCATE t");
  body[body.find('d')] = '\xE9';
  std::string scratch;
  EXPECT_THAT([&] { parse_query({.type = EventType::query, .body = body}, scratch); },
              malformed_with("UTF-8"));
}

}  // namespace
}  // namespace tailrace::mysql
