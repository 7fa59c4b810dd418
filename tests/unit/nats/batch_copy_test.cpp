#include "nats/sink/batch_copy.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "nats/client/message.h"

namespace tailrace::nats {
namespace {

std::string sample_copy() {
  std::ifstream file(TAILRACE_SOURCE_DIR "/tests/fixtures/nats-v1/copy.hex");
  std::string line;
  std::getline(file, line);
  return from_hex(line).value();
}

TEST(BatchCopy, OfVersionOneIsRead) {
  const BatchCopy copy = decode_batch_copy(sample_copy()).value();
  const std::string key = Headers().add("Tailrace-Key", R"({"id":1})").text();
  const std::vector<BatchCopy::Entry> entries{{"shop.public.orders", key, R"({"op":"c"})"},
                                              {"shop.public.log", "", ""}};
  EXPECT_EQ(copy.entries, entries);
  EXPECT_EQ(copy.checkpoint, R"({"base":[],"documents":{},"version":1})");
}

TEST(BatchCopy, IsReadBackWhateverItsSizeAndHoldsNothingOfTheOneBefore) {
  std::minstd_rand random(std::random_device{}());
  BatchCopier copier;
  for (const std::size_t size : {700'000, 0, 1, 65'536, 300}) {
    BatchCopy::Entry entry{"a.b", Headers().add("name", "value").text(), std::string(size, ' ')};
    for (char& byte : entry.data) byte = static_cast<char>(random() >> 8U);
    for (int count = 0; count < 3; ++count) copier.add(entry.subject, entry.headers, entry.data);
    const BatchCopy copy = decode_batch_copy(copier.finish("end")).value();
    EXPECT_TRUE(copy.entries == std::vector(3, entry)) << size;
    EXPECT_EQ(copy.checkpoint, "end");
  }
}

TEST(BatchCopy, ThatIsCutShortOrDamagedGivesNoOtherRecords) {
  const std::string bytes = sample_copy();
  const BatchCopy whole = decode_batch_copy(bytes).value();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_FALSE(decode_batch_copy(bytes.substr(0, at))) << at;
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 1);
    const BatchCopy read = decode_batch_copy(damaged).value_or(whole);
    EXPECT_EQ(read.entries, whole.entries) << at;
    EXPECT_EQ(read.checkpoint, whole.checkpoint) << at;
  }
}

TEST(BatchCopy, WithAHeaderThatHasNoValueIsRefused) {
  BatchCopier copier;
  copier.add("a.b", "name", "data");
  EXPECT_FALSE(decode_batch_copy(copier.finish("end")));
}

TEST(BatchCopy, OfANewerVersionIsAFailure) {
  std::string bytes = sample_copy();
  bytes[0] = 2;
  EXPECT_THAT([&] { decode_batch_copy(bytes); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("version 2")));
}

}  // namespace
}  // namespace tailrace::nats
