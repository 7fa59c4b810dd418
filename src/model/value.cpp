#include "model/value.h"

#include <algorithm>
#include <bit>

namespace tailrace {

bool is_same(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Value::Kind::text:
      return a.text() == b.text();
    case Value::Kind::list:
      return std::ranges::equal(a.list(), b.list(), is_same);
    case Value::Kind::real:
      return std::bit_cast<std::uint64_t>(a.real()) == std::bit_cast<std::uint64_t>(b.real());
    case Value::Kind::zero_date:
    case Value::Kind::boolean:
    case Value::Kind::integer:
      return a.integer() == b.integer();
    default:
      return a.is_null();
  }
}

void append_identity(std::string& out, const Value& value) {
  const auto append_word = [&](auto word) { out.append(reinterpret_cast<const char*>(&word), sizeof word); };
  append_word(value.kind());
  if (value.kind() == Value::Kind::text) {
    append_word(value.text().size());
    out += value.text();
  } else if (value.kind() == Value::Kind::list) {
    append_word(value.list().size());
    for (const Value& item : value.list()) append_identity(out, item);
  } else if (value.kind() == Value::Kind::real) {
    append_word(value.real());
  } else if (value.kind() >= Value::Kind::zero_date) {
    append_word(value.integer());
  }
}

}  // namespace tailrace
