#include <gmock/gmock.h>

#include "fixture.h"

namespace tailrace::format {
namespace {

TEST(UnsignedIntegers, PlainJsonHoldsAllSixtyFourBits) {
  EncodedTable encoding(table_with({TypeKind::uint64}));
  encoding.insert({integer(1), integer(-1)});
  EXPECT_THAT(encoding.value(0).value(), testing::HasSubstr(R"("v":18446744073709551615})"));
}

TEST(UnsignedIntegers, TheUpperHalfIsABadRecordUnderASchema) {
  EncodedTable encoding(make_table("t", {{"id", {TypeKind::uint64}, false}}, {0}),
                        encoded_as(EncodingType::json_with_schema));
  EXPECT_THAT(
      [&] { encoding.insert({integer(-1)}); },
      testing::ThrowsMessage<BadRecord>(testing::HasSubstr("key (id=18446744073709551615), column id")));
  EXPECT_TRUE(encoding.batch.records.empty());
}

TEST(UnsignedIntegers, ADefaultInTheUpperHalfIsLeftOut) {
  EncodedTable encoding(table_with({TypeKind::uint64}, true, integer(-1)),
                        encoded_as(EncodingType::json_with_schema));
  encoding.insert({integer(1), integer(2)});
  EXPECT_EQ(encoding.last_event()["schema"]["fields"][1]["fields"][1].dump(),
            R"({"type":"int64","optional":true,"field":"v"})");
}

}  // namespace
}  // namespace tailrace::format
