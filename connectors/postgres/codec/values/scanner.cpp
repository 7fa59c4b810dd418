#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {

std::string_view Scanner::quoted(Arena& arena) {
  expect('"');
  std::size_t size = 0;
  std::size_t escapes = 0;
  for (; size < rest_.size() && rest_[size] != '"'; ++size) {
    if (rest_[size] != '\\') continue;
    ++size;
    ++escapes;
  }
  check(size < rest_.size());
  if (failed_) return {};
  const std::string_view escaped = rest_.substr(0, size);
  rest_.remove_prefix(size + 1);
  if (escapes == 0) return escaped;

  char* const start = arena.allocate(size - escapes);
  char* next = start;
  for (std::size_t i = 0; i < size; ++i) {
    if (escaped[i] == '\\') ++i;
    *next++ = escaped[i];
  }
  return {start, next};
}

std::int64_t Scanner::past_the_hour_us() {
  expect(':');
  const std::int64_t minutes = number(2, 2);
  expect(':');
  const std::int64_t seconds = number(2, 2);
  check(minutes < 60 && seconds < 60);
  std::int64_t fraction_us = 0;
  if (take('.')) {
    const std::size_t size_before = rest_.size();
    fraction_us = number(1, 6);
    for (std::size_t digits = size_before - rest_.size(); digits < 6; ++digits) fraction_us *= 10;
  }
  return (minutes * 60 + seconds) * 1'000'000 + fraction_us;
}

}  // namespace tailrace::postgres::codec
