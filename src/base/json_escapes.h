#pragma once

namespace tailrace {

// The letter that follows the backslash in a JSON string, or 0 if it has none.
inline char short_json_escape(char c) {
  switch (c) {
    case '"':
    case '\\':
      return c;
    case '\b':
      return 'b';
    case '\f':
      return 'f';
    case '\n':
      return 'n';
    case '\r':
      return 'r';
    case '\t':
      return 't';
    default:
      return 0;
  }
}

}  // namespace tailrace
