#include <gtest/gtest.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/sorter.h"
#include "model/value.h"

namespace tailrace {
namespace {

// One more element than 32 bits can count, in pages that take no memory.
template <typename Element>
class BeyondFourGibi {
 public:
  BeyondFourGibi() = default;
  BeyondFourGibi(const BeyondFourGibi&) = delete;
  BeyondFourGibi& operator=(const BeyondFourGibi&) = delete;
  ~BeyondFourGibi() { munmap(start_, count * sizeof(Element)); }

  const Element* begin() const { return static_cast<const Element*>(start_); }
  const Element* end() const { return begin() + count; }

 private:
  static constexpr std::size_t count = std::size_t{UINT32_MAX} + 1;
  void* start_ = mmap(nullptr, count * sizeof(Element), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

TEST(Sizes, AValueTooLongForItsSizeIsInvalidAndNotShort) {
  const BeyondFourGibi<char> text;
  const BeyondFourGibi<Value> items;
  EXPECT_EQ(Value::of_text({text.begin(), text.end()}).kind(), Value::Kind::invalid);
  EXPECT_EQ(Value::of_list({items.begin(), items.end()}).kind(), Value::Kind::invalid);
  EXPECT_EQ(Value::invalid({text.begin(), text.end()}).text().size(), UINT32_MAX);
}

TEST(Sizes, ASorterRefusesAnEntryTooLongForItsSize) {
  const BeyondFourGibi<char> text;
  EXPECT_THROW(Sorter().add({text.begin(), text.end()}), Failure);
}

}  // namespace
}  // namespace tailrace
