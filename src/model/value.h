#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// One cell of a row. It owns nothing: text and lists point into memory that the row's producer keeps.
// type.h says which kind each type of column holds.
class Value {
 public:
  enum class Kind : std::uint8_t {
    null,
    absent,     // The log left it out of an old row, which carries only the key.
    unchanged,  // A large value that an update left alone, and the log does not repeat.
    invalid,    // Cannot be represented; text() says why.
    zero_date,  // A MySQL date whose year, month or day is 0. integer() tells such dates apart.
    boolean,
    integer,
    real,
    text,  // UTF-8, or raw bytes in a binary column.
    list,
  };

  constexpr Value() = default;

  static constexpr Value absent() { return Value(Kind::absent); }
  static constexpr Value unchanged() { return Value(Kind::unchanged); }
  static Value invalid(std::string_view reason) {
    return {Kind::invalid, reason.data(), reason.substr(0, UINT32_MAX).size()};
  }
  static Value of_text(std::string_view text) {
    if (text.size() > UINT32_MAX) [[unlikely]]
      return invalid("its text has more than 4 GiB");
    return {Kind::text, text.data(), text.size()};
  }
  static Value of_list(std::span<const Value> items) {
    if (items.size() > UINT32_MAX) [[unlikely]]
      return invalid("it has more than 4,294,967,295 elements");
    return {Kind::list, items.data(), items.size()};
  }
  static Value of_boolean(bool value) {
    Value result(Kind::boolean);
    result.integer_ = value ? 1 : 0;
    return result;
  }
  static Value of_integer(std::int64_t value) {
    Value result(Kind::integer);
    result.integer_ = value;
    return result;
  }
  // Its integer() counts microseconds in a calendar whose years have 13 months of 32 days, all from 0.
  static Value of_zero_date(std::int64_t year, std::int64_t month, std::int64_t day, std::int64_t time_us) {
    Value result(Kind::zero_date);
    result.integer_ = ((year * 13 + month) * 32 + day) * 86'400'000'000 + time_us;
    return result;
  }
  static Value of_real(double value) {
    Value result(Kind::real);
    result.real_ = value;
    return result;
  }

  // The same value, marked as one that has lost a detail which tells it from another value in the database.
  Value as_inexact() const {
    Value result = *this;
    result.tag_ |= inexact_bit;
    return result;
  }
  bool is_inexact() const { return (tag_ & inexact_bit) != 0; }

  Kind kind() const { return static_cast<Kind>(tag_ & 0xFFU); }
  bool is_null() const { return kind() == Kind::null; }
  bool boolean() const { return integer_ != 0; }
  std::int64_t integer() const { return integer_; }
  double real() const { return real_; }
  std::string_view text() const { return {static_cast<const char*>(data_), tag_ >> size_shift}; }
  std::span<const Value> list() const { return {static_cast<const Value*>(data_), tag_ >> size_shift}; }

 private:
  static constexpr std::uint64_t inexact_bit = 0x100;
  static constexpr unsigned size_shift = 32;

  constexpr explicit Value(Kind kind) : tag_(static_cast<std::uint64_t>(kind)) {}
  Value(Kind kind, const void* data, std::size_t size)
      : data_(data), tag_(std::uint64_t{size} << size_shift | static_cast<std::uint64_t>(kind)) {}

  union {
    std::int64_t integer_ = 0;
    double real_;
    const void* data_;
  };
  // The size, the mark and the kind share a word. As fields with padding they would be stored in other pieces
  // than they are loaded in, and the processor would stall at each copy of a new value.
  std::uint64_t tag_ = 0;
};

// A table's values, in column order.
using Row = std::span<const Value>;

// Whether both have content, or are null or zero dates, and are alike to the bit.
bool is_same(const Value& a, const Value& b);

// Appends bytes that differ for any two values that are not the same.
void append_identity(std::string& out, const Value& value);

}  // namespace tailrace
