#include "transform/like_pattern.h"

#include "base/text.h"

namespace tailrace {

std::optional<LikePattern> LikePattern::parse(std::string_view text) {
  LikePattern pattern;
  for (std::size_t i = 0; i < text.size(); ++i) {
    Step::Kind kind = Step::Kind::byte;
    if (text[i] == '%') kind = Step::Kind::any_text;
    if (text[i] == '_') kind = Step::Kind::character;
    if (text[i] == '\\') ++i;
    if (i == text.size()) return std::nullopt;
    pattern.steps_.push_back({kind, text[i]});
  }
  return pattern;
}

// After a mismatch, the last % takes one more character. An earlier one never has to.
bool LikePattern::matches(std::string_view text) const {
  std::size_t next = 0;
  std::size_t after_any = 0;  // The step after the last %, or 0.
  std::string_view untaken;   // What that % has left.
  for (;;) {
    const Step* const step = next < steps_.size() ? &steps_[next] : nullptr;
    ++next;
    if (step != nullptr && step->kind == Step::Kind::any_text) {
      if (next == steps_.size()) return true;
      after_any = next;
      untaken = text;
    } else if (text.empty()) {
      return step == nullptr;
    } else if (step != nullptr && step->kind == Step::Kind::character) {
      take_code_point(text);
    } else if (step != nullptr && step->byte == text.front()) {
      text.remove_prefix(1);
    } else if (after_any == 0) {
      return false;
    } else {
      take_code_point(untaken);
      text = untaken;
      next = after_any;
    }
  }
}

}  // namespace tailrace
