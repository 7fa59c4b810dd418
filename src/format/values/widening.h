#pragma once

#include <functional>
#include <map>
#include <string>

#include "format/values/connect_schema.h"

namespace tailrace::format {

// A value may not fit its schema: an old row can have a null where today's catalog says NOT NULL, and an
// array column can hold any number of dimensions. Its record then carries a wider schema.

// Appends a cache key that names the places where the value does not fit. Appends nothing if it fits.
void note_misfits(const Schema& schema, const Value& value, std::string& misfits);

// Changes the schema so that the value fits.
void widen(Schema& schema, const Value& value);

// Caches what an encoding makes of a schema, such as its JSON or its registry id, and of each wider schema
// that a value has needed.
template <typename Made>
class SchemaVariants {
 public:
  SchemaVariants(Schema schema, std::function<Made(Schema)> make)
      : schema_(std::move(schema)), make_(std::move(make)) {}

  // For the schema itself, and for the one that `value` needs. A result lasts until the next call.
  const Made& usual() { return variant({}, nullptr); }
  const Made& fitting(const Value& value) {
    misfits_.clear();
    note_misfits(schema_, value, misfits_);
    return variant(misfits_, &value);
  }

 private:
  const Made& variant(const std::string& misfits, const Value* value) {
    if (const auto known = variants_.find(misfits); known != variants_.end()) return known->second;
    constexpr std::size_t variants_max = 16;  // A wide table can need very many.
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
