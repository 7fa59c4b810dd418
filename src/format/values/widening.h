#pragma once

#include <functional>
#include <map>
#include <string>

#include "format/values/connect_schema.h"

namespace tailrace::format {

// Nullability comes from today's catalog, and an array column may hold any number of dimensions, so a value
// can misfit its schema. Its record then carries a wider one.

// Appends nothing if the value fits, and otherwise the same for all values that misfit in the same places.
void note_misfits(const Schema& schema, const Value& value, std::string& misfits);

void widen(Schema& schema, const Value& value);

// Keeps what is made of a schema, and of the wider ones that values have called for.
template <typename Made>
class SchemaVariants {
 public:
  SchemaVariants(Schema schema, std::function<Made(Schema)> make)
      : schema_(std::move(schema)), make_(std::move(make)) {}

  // A result lasts until the next call.
  const Made& usual() { return variant({}, nullptr); }
  const Made& fitting(const Value& value) {
    misfits_.clear();
    note_misfits(schema_, value, misfits_);
    return variant(misfits_, &value);
  }

 private:
  const Made& variant(const std::string& misfits, const Value* value) {
    if (const auto known = variants_.find(misfits); known != variants_.end()) return known->second;
    constexpr std::size_t variants_max = 16;  // A table can misfit in more ways than are worth keeping.
    if (variants_.size() == variants_max) variants_.clear();
    Schema wider = schema_;
    if (value != nullptr) widen(wider, *value);
    return variants_.emplace(misfits, make_(std::move(wider))).first->second;
  }

  Schema schema_;
  std::function<Made(Schema)> make_;
  std::string misfits_;
  std::map<std::string, Made> variants_;
};

}  // namespace tailrace::format
