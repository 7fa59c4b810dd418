#pragma once

#include <memory>
#include <span>

#include "format/values/modes.h"
#include "model/arena.h"
#include "model/value.h"

namespace tailrace::format {

// Turns the values of one column type into those of its Connect schema.
class Converter {
 public:
  // `type` must outlive this.
  Converter(const Type& type, const Modes& modes);
  Converter(const Type&& type, const Modes& modes) = delete;

  // The result may point into `value` and `arena`, and is invalid if the schema cannot hold the value.
  // A null, or any other Value with no content, passes through.
  Value convert(const Value& value, Arena& arena) const {
    if (step_ != nullptr && value.kind() >= Value::Kind::boolean) return step_(value, *type_, arena);
    return item_ && value.kind() == Value::Kind::list ? convert_items(value.list(), arena) : value;
  }

 private:
  Value convert_items(std::span<const Value> items, Arena& arena) const;

  const Type* type_;
  Value (*step_)(const Value&, const Type&, Arena&);
  std::unique_ptr<const Converter> item_;
};

}  // namespace tailrace::format
