#pragma once

#include <cstdint>
#include <string_view>

#include "model/arena.h"

namespace tailrace::postgres::codec {

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// Reads text from the front. After a failure, further calls are harmless, so a parser checks finished() once,
// at its end.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool has_more() const { return !failed_ && !rest_.empty(); }
  // Whether all the text was read without a failure.
  bool finished() const { return !failed_ && rest_.empty(); }
  void check(bool holds) { failed_ = failed_ || !holds; }

  // Skips `token` if that comes next.
  bool take(char token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(char token) { check(take(token)); }

  // Reads a decimal number. `digits_max` is at most 18.
  std::int64_t number(std::size_t digits_min, std::size_t digits_max) {
    std::int64_t value = 0;
    std::size_t count = 0;
    for (; count < digits_max && count < rest_.size() && is_digit(rest_[count]); ++count)
      value = value * 10 + (rest_[count] - '0');
    check(count >= digits_min);
    rest_.remove_prefix(count);
    return value;
  }

  // Reads up to the first of the two characters, or to the end.
  std::string_view until(char stop, char other_stop) {
    std::size_t count = 0;
    while (count < rest_.size() && rest_[count] != stop && rest_[count] != other_stop) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // Reads a string in double quotes, in which a backslash escapes the next byte. Returns its content.
  std::string_view quoted(Arena& arena);

  // Reads ":MM:SS" and up to six decimals, as microseconds.
  std::int64_t past_the_hour_us();

 private:
  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace tailrace::postgres::codec
