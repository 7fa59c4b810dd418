#include "base/digits.h"

namespace tailrace::digit_groups {

constexpr std::array<std::uint32_t, four_limit> fours = [] {
  std::array<std::uint32_t, four_limit> texts{};
  std::uint32_t number = 0;
  for (std::uint32_t& text : texts) {
    text =
        0x30303030U | number / 1000 | number / 100 % 10 << 8U | number / 10 % 10 << 16U | number % 10 << 24U;
    ++number;
  }
  return texts;
}();

}  // namespace tailrace::digit_groups
