#pragma once

#include <string_view>

#include "model/arena.h"

// The forms that a decimal takes in an event. `text` is in plain notation, or NaN, Infinity or -Infinity.
// A result may point into `text` and `arena`, and is invalid if the form cannot hold the number.
namespace tailrace::format {

// The same text, with Debezium's names for what is not a number.
Value decimal_as_string(std::string_view text);

// The nearest double.
Value decimal_as_real(std::string_view text);

// The number times ten to the power of `scale`, in the fewest bytes of big-endian two's complement.
// Time grows with the square of the number of digits.
Value decimal_as_unscaled(std::string_view text, int scale, Arena& arena);

// A list of two values: the smallest scale, from 0 up, that loses no digit; and the unscaled bytes.
Value decimal_with_scale(std::string_view text, Arena& arena);

}  // namespace tailrace::format
