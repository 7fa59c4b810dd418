#include "config/name_rewriter.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {

std::shared_ptr<const re2::RE2> compile_regex(const std::string& regex) {
  auto compiled = std::make_shared<const re2::RE2>(regex, re2::RE2::Quiet);
  if (compiled->ok()) return compiled;
  throw UsageError(
      fmt::format("the pattern \"/{}/\" is not valid: {}", printable(regex), printable(compiled->error())),
      "use RE2's syntax, which has no look-around and no back-references");
}

NameRewriter::NameRewriter(const Rewrite& rewrite) : regex_(compile_regex(rewrite.from)) {
  const auto& named = regex_->NamedCapturingGroups();
  for (std::string_view rest = rewrite.to; !rest.empty();) {
    const std::size_t open = rest.find('{');
    Piece& piece = pieces_.emplace_back(Piece{std::string(rest.substr(0, open))});
    if (open == std::string_view::npos) break;
    const std::size_t close = rest.find('}', open);
    const std::string group(rest.substr(open + 1, close - open - 1));
    piece.group = named.contains(group) ? named.at(group) : parse_integer<int>(group).value_or(-1);
    if (close == std::string_view::npos || piece.group < 0 ||
        piece.group > regex_->NumberOfCapturingGroups()) {
      throw UsageError(fmt::format("the expression has no group {{{}}}", printable(group)),
                       "write {1} for what the first pair of parentheses matches");
    }
    rest.remove_prefix(close + 1);
  }
}

std::optional<std::string> NameRewriter::apply(std::string_view name) const {
  std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
  if (!regex_->Match({name.data(), name.size()}, 0, name.size(), re2::RE2::ANCHOR_BOTH, groups.data(),
                     static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  std::string result;
  for (const Piece& piece : pieces_) {
    result += piece.text;
    if (piece.group >= 0) result.append(groups[piece.group].begin(), groups[piece.group].end());
  }
  return result;
}

}  // namespace tailrace
