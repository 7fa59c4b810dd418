#include "postgres/protocol/copy_text.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace tailrace::postgres {
namespace {

// COPY TO writes no octal or hexadecimal escapes.
char copy_escape(char letter) {
  constexpr std::string_view letters = "bfnrtv\\";
  constexpr std::string_view meanings = "\b\f\n\r\t\v\\";
  const std::size_t index = letters.find(letter);
  if (index == std::string_view::npos) throw Malformed("it has an unknown escape");
  return meanings[index];
}

Value unescape_copy_field(std::span<char> field) {
  if (std::string_view(field.data(), field.size()) == "\\N") return {};
  std::size_t size = 0;
  for (std::size_t at = 0; at < field.size(); ++at) {
    if (field[at] != '\\') {
      field[size++] = field[at];
    } else if (++at < field.size()) {
      field[size++] = copy_escape(field[at]);
    } else {
      throw Malformed("a value ends inside an escape");
    }
  }
  return Value::of_text({field.data(), size});
}

}  // namespace

void split_copy_line(std::span<char> line, std::size_t column_count, Cells& cells) {
  if (line.empty() || line.back() != '\n') throw Malformed("the line has no end");
  const std::string_view text(line.data(), line.size() - 1);
  cells.clear();
  if (column_count == 0 && text.empty()) return;

  std::size_t backslash = text.find('\\');
  for (std::size_t start = 0; start <= text.size();) {
    if (cells.size() == column_count) throw Malformed("it has too many columns");
    const std::size_t end = std::min(text.find('\t', start), text.size());
    if (backslash < end) {
      cells.push_back(unescape_copy_field(line.subspan(start, end - start)));
      backslash = text.find('\\', end);
    } else {
      cells.push_back(Value::of_text(text.substr(start, end - start)));
    }
    start = end + 1;
  }
  if (cells.size() < column_count) throw Malformed("it has too few columns");
}

}  // namespace tailrace::postgres
