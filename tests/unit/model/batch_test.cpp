#include "model/batch.h"

#include <gtest/gtest.h>

#include "model/arena.h"

namespace tailrace {
namespace {

Slice add_bytes(Batch& batch, std::string_view text) {
  const std::size_t start = batch.bytes.size();
  batch.bytes.append(text);
  return batch.slice_from(start);
}

TEST(Batch, SplitsOffRecordsWithTheirHeadersAndNulls) {
  Batch batch;
  batch.headers.push_back({"a", add_bytes(batch, "first header")});
  batch.records.push_back({nullptr, add_bytes(batch, "k1"), add_bytes(batch, "v1"), 0, 1});
  const Batch::Mark mark = batch.mark();
  batch.headers.push_back({"b", add_bytes(batch, "second header")});
  batch.records.push_back({nullptr, add_bytes(batch, "k2"), {}, 1, 1});

  const Batch tail = batch.split_off(mark);
  EXPECT_EQ(batch.bytes.view(), "first headerk1v1");
  ASSERT_EQ(tail.records.size(), 1);
  EXPECT_EQ(tail.view(tail.records[0].key), "k2");
  EXPECT_EQ(tail.view(tail.records[0].value), std::nullopt);
  EXPECT_EQ(tail.view(tail.headers.at(tail.records[0].first_header).value), "second header");
}

TEST(Arena, KeepsEarlierValuesInPlaceAsItGrows) {
  Arena arena;
  std::vector<std::string_view> copies;
  copies.reserve(2000);
  for (std::size_t size = 0; size < 2000; ++size) copies.push_back(arena.copy(std::string(size, 'x')));
  for (std::size_t size = 0; size < copies.size(); ++size) EXPECT_EQ(copies[size], std::string(size, 'x'));
}

}  // namespace
}  // namespace tailrace
