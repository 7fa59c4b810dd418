#include "format/converter.h"

#include <limits>

#include "format/decimal.h"

namespace tailrace::format {
namespace {

std::int64_t to_milliseconds(std::int64_t time_us) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (time_us == Limits::max() || time_us == Limits::min()) return time_us;  // The infinities.
  return time_us / 1000 - (time_us % 1000 < 0 ? 1 : 0);
}

}  // namespace

Converter::Converter(const Type& type, DecimalMode decimals)
    : step_(step_for(type, decimals)), scale_(type.scale) {
  if (step_ == Step::each_item) item_ = std::make_unique<Converter>(*type.element, decimals);
}

Converter::Step Converter::step_for(const Type& type, DecimalMode decimals) {
  switch (type.kind) {
    case TypeKind::time:
    case TypeKind::timestamp:
      return counts_milliseconds(type) ? Step::milliseconds : Step::none;
    case TypeKind::decimal:
    case TypeKind::variable_decimal:
      if (decimals == DecimalMode::string) return Step::decimal_string;
      if (decimals == DecimalMode::real) return Step::decimal_real;
      return type.kind == TypeKind::decimal ? Step::decimal_unscaled : Step::decimal_with_scale;
    case TypeKind::array:
      return Step::each_item;
    default:
      return Step::none;
  }
}

Value Converter::apply(const Value& value, Arena& arena) const {
  const bool is_text = value.kind() == Value::Kind::text;
  switch (step_) {
    case Step::milliseconds:
      return value.kind() == Value::Kind::integer ? Value::of_integer(to_milliseconds(value.integer()))
                                                  : value;
    case Step::decimal_string:
      return is_text ? decimal_as_string(value.text()) : value;
    case Step::decimal_real:
      return is_text ? decimal_as_real(value.text()) : value;
    case Step::decimal_unscaled:
      return is_text ? decimal_as_unscaled(value.text(), scale_, arena) : value;
    case Step::decimal_with_scale:
      return is_text ? decimal_with_scale(value.text(), arena) : value;
    case Step::each_item:
      return value.kind() == Value::Kind::list ? convert_items(value.list(), arena) : value;
    case Step::none:
      break;
  }
  return value;
}

Value Converter::convert_items(std::span<const Value> items, Arena& arena) const {
  const std::span<Value> converted =
      item_->step_ == Step::none ? std::span<Value>{} : arena.values(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Value item = item_->convert(items[i], arena);
    if (item.kind() == Value::Kind::invalid) return item;
    if (!converted.empty()) converted[i] = item;
  }
  return Value::of_list(converted.empty() ? items : converted);
}

}  // namespace tailrace::format
