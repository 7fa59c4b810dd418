#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace tailrace {

// A glob with * and ?, or a /regex/ in RE2's syntax. Either must match the whole of a name, and case counts.
// Any thread may call.
class Pattern {
 public:
  enum class Of : std::uint8_t { tables, columns };

  // Throws UsageError if `text` is malformed, or could match nothing.
  explicit Pattern(std::string text, Of of = Of::tables);

  bool matches(std::string_view name) const;
  // A regular expression is matched against schema.table.column, and a glob against the column's name alone.
  bool matches_column(const std::string& dotted_table, const std::string& column) const {
    return matches(text_.starts_with('/') ? dotted_table + '.' + column : column);
  }

  // Whether it spells out one name, with no wildcard.
  bool is_literal() const { return !regex_; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace tailrace
