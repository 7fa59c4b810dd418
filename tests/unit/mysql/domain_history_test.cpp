#include "mysql/position/domain_history.h"

#include <gtest/gtest.h>

#include "base/byte_reader.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {
namespace {

DomainHistory history_of(std::string_view text) {
  return DomainHistory::parse(text).value();
}

TEST(DomainHistory, ADomainIsLearnedOnlyFromAListThatReachesThePosition) {
  DomainHistory seen;
  seen.learn(history_of("0-1-9,0-2-4,1-1-2"), *DomainGtids::parse("0-1-9,1-1-3"));
  EXPECT_EQ(seen.text(), "0-1-9,0-2-4");
  EXPECT_EQ(seen.unseen_in(history_of("0-1-9,0-2-5,0-3-1,1-7-7")).text(), "0-2-5,0-3-1");
}

TEST(DomainHistory, APositionKeepsItForDomainsWhoseWholePastIsKnown) {
  LogPosition position = LogPosition::of({"domains=0-1-9,1-1-3 seen=0-1-9"});
  for (const char* gtid : {"0-2-10", "1-2-4", "2-2-1"}) position.add(*DomainGtid::parse(gtid));
  EXPECT_EQ(position.stored().text, "domains=0-2-10,1-2-4,2-2-1 seen=0-1-9,0-2-10,2-2-1");
}

TEST(DomainHistory, AListThatIsShorterThanItsCountIsMalformed) {
  EXPECT_THROW(DomainHistory::decode(std::string("\xff\xff\xff\x0f") + std::string(16, '\1')), Malformed);
}

}  // namespace
}  // namespace tailrace::mysql
