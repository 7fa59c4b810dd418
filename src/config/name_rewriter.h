#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/rule_settings.h"

namespace re2 {
class RE2;
}

namespace tailrace {

// Throws UsageError unless `regex` is in RE2's syntax.
std::shared_ptr<const re2::RE2> compile_regex(const std::string& regex);

// Rewrites the names that match a regular expression. In Rewrite::to, {1} stands for a group by its number,
// and {name} for a group by its name. Any thread may call.
class NameRewriter {
 public:
  // Throws UsageError if the expression is malformed, or lacks a group that is asked for.
  explicit NameRewriter(const Rewrite& rewrite);

  // Returns nothing unless the expression matches all of `name`.
  std::optional<std::string> apply(std::string_view name) const;

 private:
  struct Piece {
    std::string text;
    int group = -1;  // The group that is written after the text, or -1.
  };

  std::shared_ptr<const re2::RE2> regex_;
  std::vector<Piece> pieces_;
};

}  // namespace tailrace
