#pragma once

#include <string>

#include "config/rule_settings.h"
#include "model/arena.h"
#include "model/table.h"

namespace tailrace {

// Hides the values of one column. Any thread may call.
class Masker {
 public:
  // `mask` and `hash_key` must outlive this. A hash in a key is never cut to the column's length.
  Masker(const Mask& mask, const std::string& hash_key, const Column& column, bool in_key);

  // Only text and bytes can be cut.
  static bool can_cut(const Type& type);

  // The column as events show it.
  const Column& column() const { return column_; }

  // The result may point into `value`, `arena` and this object.
  Value apply(const Value& value, Arena& arena) const;

 private:
  std::string digest_of(std::string_view text) const;

  const Mask* mask_;
  const std::string* hash_key_;
  TypeKind kind_;  // Before the mask.
  bool in_key_;
  std::size_t digest_characters_max_;
  std::string stars_;
  Column column_;
};

}  // namespace tailrace
