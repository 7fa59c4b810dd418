#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/arena.h"

// Reads dates and times in each form that the servers store or print. `decimals` must be at most 6, and
// stored bytes must have the size of their form.
namespace tailrace::mysql {

// A DATE, DATETIME or TIMESTAMP as the server shows it in UTC. The calendar may have no such date.
struct DateTime {
  unsigned year = 0;
  unsigned month = 0;
  unsigned day = 0;
  std::int64_t time_us = 0;

  bool is_zero_date() const { return year == 0 || month == 0 || day == 0; }
};

inline constexpr DateTime epoch{1970, 1, 1, 0};

// "2024-02-29", with or without " 12:00:00" and decimals.
std::optional<DateTime> parse_datetime(std::string_view text);
// "-838:59:59", with or without decimals.
std::optional<std::int64_t> parse_time_us(std::string_view text);

DateTime unpack_date(std::string_view bytes);
DateTime unpack_datetime(std::string_view bytes);
DateTime unpack_timestamp(std::string_view bytes);
std::int64_t unpack_time_us(std::string_view bytes);

// The forms of MySQL before 5.6 and, with decimals, of MariaDB before 10.1.
std::size_t old_datetime_bytes(unsigned decimals);
std::size_t old_time_bytes(unsigned decimals);
DateTime unpack_old_datetime(std::string_view bytes, unsigned decimals);
DateTime unpack_old_timestamp(std::string_view bytes, unsigned decimals);
std::int64_t unpack_old_time_us(std::string_view bytes, unsigned decimals);

// These read the packed numbers that the server uses in memory, which JSON documents hold too.
DateTime datetime_of_number(std::uint64_t number);
std::int64_t time_us_of_number(std::int64_t number);

// Each is invalid for a date that the calendar lacks.
Value days_since_1970(const DateTime& moment);
Value microseconds_since_1970(const DateTime& moment);
Value iso_timestamp(const DateTime& moment, unsigned decimals, Arena& arena);

}  // namespace tailrace::mysql
