#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "config/settings.h"
#include "model/arena.h"
#include "model/type.h"

namespace tailrace::format {

// Whether events give this time or timestamp in milliseconds, and not in microseconds.
inline bool counts_milliseconds(const Type& type) {
  return type.precision <= 3;
}

// Turns the values of one column type into those of its Connect schema.
class Converter {
 public:
  Converter(const Type& type, DecimalMode decimals);

  // The result may point into `value` and `arena`, and is invalid if the schema cannot hold the value.
  // A null, or any other Value with no content, passes through.
  Value convert(const Value& value, Arena& arena) const {
    return step_ == Step::none ? value : apply(value, arena);
  }

 private:
  enum class Step : std::uint8_t {
    none,
    milliseconds,
    decimal_string,
    decimal_real,
    decimal_unscaled,
    decimal_with_scale,
    each_item,
  };

  static Step step_for(const Type& type, DecimalMode decimals);
  Value apply(const Value& value, Arena& arena) const;
  Value convert_items(std::span<const Value> items, Arena& arena) const;

  Step step_;
  int scale_;
  std::unique_ptr<const Converter> item_;
};

}  // namespace tailrace::format
