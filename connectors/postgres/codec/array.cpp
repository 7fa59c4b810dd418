#include "postgres/codec/array.h"

#include <algorithm>

#include "postgres/codec/scanner.h"

namespace tailrace::postgres::codec {
namespace {

Value scan_array_item(Scanner& scanner, char delimiter, Arena& arena) {
  if (scanner.rest().starts_with('"')) return Value::of_text(scanner.quoted(arena));
  const std::string_view bare = scanner.until(delimiter, '}');
  scanner.check(!bare.empty());
  return bare == "NULL" ? Value{} : Value::of_text(bare);
}

}  // namespace

ArrayItems split_array(std::string_view text, char delimiter, Arena& arena) {
  Scanner scanner(text);
  if (scanner.take('[')) {  // Bounds, as in [0:1]={7,8}.
    scanner.until('=', '{');
    scanner.expect('=');
  }
  scanner.expect('{');
  if (!scanner.has_more()) return {ArrayItems::Outcome::malformed};
  if (scanner.rest().starts_with('{')) return {ArrayItems::Outcome::multidimensional};
  if (scanner.rest() == "}") return {};

  // Quoted items may hold delimiters too, so this is an upper bound.
  const std::span<Value> items =
      arena.values(static_cast<std::size_t>(std::ranges::count(text, delimiter)) + 1);
  std::size_t count = 0;
  items[count++] = scan_array_item(scanner, delimiter, arena);
  while (scanner.has_more() && scanner.take(delimiter))
    items[count++] = scan_array_item(scanner, delimiter, arena);
  scanner.expect('}');
  if (!scanner.finished()) return {ArrayItems::Outcome::malformed};
  return {ArrayItems::Outcome::split, items.first(count)};
}

}  // namespace tailrace::postgres::codec
