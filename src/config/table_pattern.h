#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace tailrace {

// A glob with * and ?, or a /regex/ in RE2's syntax. Either must match the whole of "schema.table", and case
// counts. Any thread may call.
class TablePattern {
 public:
  // Throws UsageError if `text` is malformed, or could match no table.
  explicit TablePattern(std::string text);

  bool matches(std::string_view dotted_name) const;

  // Whether it spells out one table, with no wildcard.
  bool is_literal() const { return !regex_; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace tailrace
