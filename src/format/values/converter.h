#pragma once

#include <memory>
#include <span>
#include <utility>

#include "format/values/modes.h"
#include "model/arena.h"
#include "model/value.h"

namespace tailrace::format {

class Caster;

// Turns the values of one column type into those of its Connect schema.
class Converter {
 public:
  // `type` must outlive this.
  Converter(const Type& type, const Modes& modes);
  Converter(const Type&& type, const Modes& modes) = delete;
  // For a column that a rule casts.
  explicit Converter(std::shared_ptr<const Caster> caster) : caster_(std::move(caster)), delegates_(true) {}

  // The result may point into `value` and `arena`, and is invalid if the schema cannot hold the value.
  // A null, or any other Value with no content, passes through.
  Value convert(const Value& value, Arena& arena) const {
    if (step_ != nullptr && value.kind() >= Value::Kind::boolean) return step_(value, *type_, arena);
    return delegates_ && value.kind() >= Value::Kind::boolean ? delegate(value, arena) : value;
  }

 private:
  Value delegate(const Value& value, Arena& arena) const;
  Value convert_items(std::span<const Value> items, Arena& arena) const;

  const Type* type_ = nullptr;
  Value (*step_)(const Value&, const Type&, Arena&) = nullptr;
  std::unique_ptr<const Converter> item_;
  std::shared_ptr<const Caster> caster_;
  bool delegates_ = false;  // To one of those two.
};

}  // namespace tailrace::format
