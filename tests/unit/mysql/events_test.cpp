#include <zstd.h>
#include "base/text.h"
#include "fake_server.h"
#include "mysql/protocol/dump_request.h"

namespace tailrace::mysql {
namespace {

std::string zstd_payload(const std::string& events) {
  std::string frame(ZSTD_compressBound(events.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), events.data(), events.size(), 1));
  return std::string("\2\1\0\0", 4) + frame;
}

std::string inner_transaction(int rows_events) {
  std::string events = bare_event(EventType::query, query_body("BEGIN"));
  for (int id = 0; id < rows_events; ++id) {
    events += bare_event(EventType::table_map, table_map_body('t'));
    events += bare_event(EventType::write_rows, rows_body('t', {id}));
  }
  return events + bare_event(EventType::commit, little_endian(0, 8));
}

TEST(CompressedTransaction, GivesEveryRowAndEndsAfterItsPayload) {
  FakeServer server;
  server.gtid(1);
  server.add(EventType::transaction_payload, zstd_payload(inner_transaction(5000)));
  server.transaction({-7});
  for (const std::size_t held_bytes_max : {100U, 10'000'000U}) {
    const ReadResult result = read_log(server, {.held_bytes_max = held_bytes_max});
    ASSERT_EQ(result.ids.size(), 5001U);
    EXPECT_EQ(result.ids[4999], 4999);
    EXPECT_EQ(result.position, server.position());
  }
}

TEST(CompressedTransaction, ThatEndsInsideAnEventIsRefused) {
  FakeServer server;
  server.gtid(1);
  const std::string events = inner_transaction(1);
  server.add(EventType::transaction_payload, zstd_payload(events.substr(0, events.size() - 1)));
  EXPECT_THAT(read_failure(server), HasSubstr("ends inside an event"));
}

TEST(CompressedEvent, IsInflatedOnlyToTheSizeThatItStates) {
  const std::string plain(200, 'a');
  std::string packed(100, '\0');
  uLongf size = packed.size();
  ::compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
             plain.size());
  packed.resize(size);
  std::string out;
  EXPECT_EQ(inflate_event_part("\x81\xc8" + packed, out), plain);
  EXPECT_THROW(inflate_event_part("\x81\xc7" + packed, out), Malformed);
  EXPECT_THROW(inflate_event_part("\x84\x7f\xff\xff\xff" + packed, out), Malformed);
}

TEST(GroupStart, ReadsATaggedGtid) {
  // Its header and flags; a UUID of bytes 0x11; number 300; tag "ab"; two clocks; time 5; the length.
  const std::string body =
      from_hex("024000000002" + std::string(32, '2') + "0461090604616208000a040c0a1002").value();
  const GroupStart start = parse_group_start({.type = EventType::tagged_gtid, .body = body});
  EXPECT_EQ(start.source.text(), first_uuid + ":ab");
  EXPECT_EQ(start.number, 300U);
  EXPECT_EQ(start.commit_time_us, 5);
}

TEST(GroupStart, OfMariadbStandsForBeginUnlessItIsStandalone) {
  for (const int flags : {0, 1}) {
    const std::string body = little_endian(9, 8) + little_endian(2, 4) + little_endian(flags, 1);
    const GroupStart start =
        parse_group_start({.type = EventType::domain_gtid, .server_id = 5, .body = body});
    EXPECT_EQ(start.domain_gtid->text(), "2-5-9");
    EXPECT_EQ(start.begins_transaction, flags == 0);
  }
}

TEST(DumpRequest, NeverNamesAWrappedOffset) {
  const auto offset_asked = [](std::uint64_t offset) {
    const DumpRequest request = request_dump({.place = {"b.000001", offset}}, 1);
    return ByteReader(request.arguments).take_little_endian(4);
  };
  EXPECT_EQ(offset_asked(0xffffffff), 0xffffffffU);
  EXPECT_EQ(offset_asked(0x100000123), first_event_offset);
}

}  // namespace

}  // namespace tailrace::mysql
