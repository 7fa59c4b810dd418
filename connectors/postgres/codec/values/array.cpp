#include "postgres/codec/values/array.h"

#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

Value scan_array_item(Scanner& scanner, char delimiter, Arena& arena) {
  if (scanner.rest().starts_with('"')) return Value::of_text(scanner.quoted(arena));
  const std::string_view bare = scanner.until(delimiter, '}');
  scanner.check(!bare.empty());
  return bare == "NULL" ? Value{} : Value::of_text(bare);
}

// Delimiters inside quotes are not counted: one long item can be full of them, and each counted item takes
// memory.
std::size_t count_array_items(std::string_view text, char delimiter) {
  std::size_t count = 1;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted && text[at] == '\\') {
      ++at;
    } else if (!quoted && text[at] == delimiter) {
      ++count;
    }
  }
  return count;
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

  const std::span<Value> items = arena.values(count_array_items(scanner.rest(), delimiter));
  std::size_t count = 0;
  items[count++] = scan_array_item(scanner, delimiter, arena);
  while (count < items.size() && scanner.has_more() && scanner.take(delimiter))
    items[count++] = scan_array_item(scanner, delimiter, arena);
  scanner.expect('}');
  if (!scanner.finished()) return {ArrayItems::Outcome::malformed};
  return {ArrayItems::Outcome::split, items.first(count)};
}

}  // namespace tailrace::postgres::codec
