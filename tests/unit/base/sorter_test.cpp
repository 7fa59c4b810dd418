#include "base/sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tailrace {
namespace {

std::vector<std::string> through_sorter(const std::vector<std::string>& entries, std::size_t memory_bytes) {
  Sorter sorter(memory_bytes);
  for (const std::string& entry : entries) sorter.add(entry);
  std::vector<std::string> sorted;
  while (const auto entry = sorter.next()) sorted.emplace_back(*entry);
  return sorted;
}

TEST(Sorter, AgreesWithAnInMemorySortWhateverItsMemory) {
  std::mt19937 random(1);
  std::vector<std::string> entries;
  for (int i = 0; i < 3000; ++i) {
    // Few letters, so that many entries share their first eight bytes; and some larger than a block of the
    // file.
    std::string& entry = entries.emplace_back(i % 1000 == 0 ? 200'000 : random() % 14, '\0');
    for (char& c : entry) c = static_cast<char>(random() % 2 * 0xff);
  }
  std::vector<std::string> expected = entries;
  std::ranges::sort(expected);
  for (const std::size_t memory_bytes : {1, 1000, 100'000, 10'000'000}) {
    EXPECT_TRUE(through_sorter(entries, memory_bytes) == expected) << memory_bytes;
  }
}

TEST(Sorter, SortsNumbersOfAnyWidthAfterASharedStart) {
  std::mt19937_64 random(1);
  for (const unsigned bits : {1, 9, 23, 64}) {
    std::vector<std::uint64_t> numbers(3000);
    for (std::uint64_t& number : numbers) number = random() >> (64 - bits);
    const auto entries = [&] {
      std::vector<std::string> all;
      for (const std::uint64_t number : numbers) append_sortable(all.emplace_back("a shared start"), number);
      return all;
    };
    const std::vector<std::string> given = entries();
    std::ranges::sort(numbers);
    for (const std::size_t memory_bytes : {10'000, 10'000'000})
      EXPECT_TRUE(through_sorter(given, memory_bytes) == entries()) << bits << ' ' << memory_bytes;
  }
}

TEST(Sorter, GivesNothingForNothing) {
  EXPECT_TRUE(through_sorter({}, 100).empty());
}

}  // namespace
}  // namespace tailrace
