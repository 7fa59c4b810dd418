#include "inspect/agreement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "inspect/event_text.h"

namespace tailrace::inspect {
namespace {

struct Wording {
  const char* name;
  const char* sentence;
};

const Wording& wording_of(const Agreement& agreement) {
  static constexpr std::array<Wording, 8> wordings{{
      {"equal", "The table agrees: its row equals the last event."},
      {"deleted", "The table agrees: the row is deleted."},
      {"absent", "The table agrees: it has no such row either."},
      {"filtered", "The table agrees: it has the row, which does not meet the rule's `where`."},
      {"different", "The table differs from the last event."},
      {"missing", "The table differs: it has the row, and the topic does not."},
      {"extra", "The table differs: the topic has a row that should not be there."},
      {"unknown", "The table is not compared."},
  }};
  return wordings.at(static_cast<std::size_t>(agreement.kind));
}

std::string describe_differences(const std::vector<Agreement::Difference>& differences, const Style& style) {
  constexpr std::size_t width = 32;
  std::vector<std::array<std::string, 3>> rows{{"column", "last event", "table"}};
  for (const auto& [name, in_record, in_table] : differences) {
    auto [left, right] = describe_pair(in_record, in_table, style, width);
    rows.push_back({describe_name(name), std::move(left), std::move(right)});
  }
  std::array<std::size_t, 2> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths.at(i) = std::clamp(width_of(row.at(i)), widths.at(i), width * 2);
  }
  std::string text;
  for (const auto& [name, left, right] : rows) {
    const std::string line =
        fmt::format("  {}  {}  {}", padded(name, widths[0]), padded(left, widths[1]), right);
    text += (text.empty() ? style.paint(line, Style::Ink::faint) : line) + '\n';
  }
  return text;
}

}  // namespace

std::string describe(const Agreement& agreement, const Style& style) {
  Style::Ink ink = agreement.agrees() ? Style::Ink::green : Style::Ink::yellow;
  if (agreement.differs() && !agreement.is_behind) ink = Style::Ink::red;
  std::string text = style.paint(wording_of(agreement).sentence, ink) + '\n';
  if (!agreement.differences.empty()) text += describe_differences(agreement.differences, style);
  if (!agreement.note.empty()) text += "note: " + escaped(agreement.note) + '\n';
  if (!agreement.fix.empty()) text += "fix: " + escaped(agreement.fix) + '\n';
  return text;
}

std::string json_members_of(const Agreement& agreement) {
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? "null" : bytes_as_json(text);
  };
  std::vector<std::string> differences;
  differences.reserve(agreement.differences.size());
  for (const auto& [name, in_record, in_table] : agreement.differences)
    differences.push_back(fmt::format(R"({}:{{"record":{},"table":{}}})", name, in_record, in_table));
  return fmt::format(
      R"("agrees":{},"verdict":"{}","differences":{{{}}},"behind":{},"note":{},"fix":{})",
      agreement.kind == Agreement::Kind::unknown ? "null" : fmt::format("{}", agreement.agrees()),
      wording_of(agreement).name, join(differences, ","), agreement.is_behind, text_or_null(agreement.note),
      text_or_null(agreement.fix));
}

}  // namespace tailrace::inspect
