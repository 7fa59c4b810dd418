#include "config/pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "config/name_rewriter.h"

namespace tailrace {
namespace {

[[noreturn]] void refuse_pattern(std::string_view text, std::string_view why, std::string fix) {
  throw UsageError(fmt::format("the pattern \"{}\" {}", printable(text), why), std::move(fix));
}

// Refuses the syntax of other tools. Here it would be part of a name, and the pattern would silently match
// nothing.
void check_glob(const std::string& text, Pattern::Of of) {
  if (text.find(',') != std::string::npos) {
    refuse_pattern(text, "has a comma", "write a list, with one pattern an entry: [public.a, public.b]");
  }
  if (text.find_first_of("\"`") != std::string::npos) {
    refuse_pattern(text, "has SQL quotes", "write the name as the catalog has it, with no quotes");
  }
  if (text.find_first_of("\\|[^") != std::string::npos) {
    refuse_pattern(text, "looks like a regular expression",
                   "put it between slashes, or use only the wildcards * and ?");
  }
  if (of == Pattern::Of::columns) return;
  if (text.find_first_of(".*?") == std::string::npos || text.starts_with('.') || text.ends_with('.')) {
    refuse_pattern(text, "lacks a schema or a table",
                   "write schema.table, such as public.orders or public.*");
  }
}

std::string glob_as_regex(std::string_view glob) {
  std::string regex;
  for (const char c : glob) {
    if (c == '*') {
      regex += "\\C*";  // Any bytes, so that a name which is not UTF-8 cannot slip past an exclusion.
    } else if (c == '?') {
      regex += "(?s:.)";
    } else {
      regex += re2::RE2::QuoteMeta(std::string(1, c));
    }
  }
  return regex;
}

}  // namespace

Pattern::Pattern(std::string text, Of of) : text_(std::move(text)) {
  std::string regex;
  if (text_.starts_with('/')) {
    if (text_.size() < 3 || !text_.ends_with('/')) {
      refuse_pattern(text_, "is not a whole /regex/", "put a regular expression between two slashes");
    }
    regex = text_.substr(1, text_.size() - 2);
  } else {
    check_glob(text_, of);
    if (text_.find_first_of("*?") == std::string::npos) return;
    regex = glob_as_regex(text_);
  }
  regex_ = compile_regex(regex);
}

bool Pattern::matches(std::string_view name) const {
  if (!regex_) return name == text_;
  return re2::RE2::FullMatch({name.data(), name.size()}, *regex_);
}

}  // namespace tailrace
