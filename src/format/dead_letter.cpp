#include "format/dead_letter.h"

#include <array>

#include "base/text.h"
#include "format/encodings/json_value.h"
#include "format/json/json_text.h"
#include "format/layouts/envelope.h"
#include "format/values/row_description.h"

namespace tailrace::format {
namespace {

void write_member(Buffer& out, std::string_view name, std::string_view text) {
  constexpr std::size_t text_bytes_max = 2000;
  write_string(out, name);
  out.append(':');
  write_string(out, utf8_prefix(text, text_bytes_max));
  out.append(',');
}

// The key, or with none the first columns.
void write_row(Buffer& out, const TableSchema& table, Row row, Row old_row) {
  constexpr std::size_t row_bytes_max = 4000;
  if (row.empty()) {
    out.append("null");
    return;
  }
  const std::size_t start = out.size();
  out.append('{');
  const std::size_t count = table.key.empty() ? row.size() : table.key.size();
  for (std::size_t i = 0; i < count && out.size() - start < row_bytes_max; ++i) {
    const std::size_t index = table.key.empty() ? i : table.key[i];
    const Column& column = table.columns[index];
    write_member(out, column.name, describe_value(known_value(row, old_row, index), column.type));
  }
  out.truncate(out.size() - 1);
  out.append('}');
}

}  // namespace

void write_dead_letter(Buffer& out, const DeadLetter& letter, const Context& context) {
  constexpr std::array operations{"r", "c", "u", "d", "t"};
  constexpr std::array remainders{"nothing", "without-old-row", "removal"};
  const Change& change = letter.change;
  const TableSchema& table = *change.table;

  out.append(R"({"version":1,)");
  write_member(out, "table", table.name.dotted());
  write_member(out, "topic", letter.topic.name);
  write_member(out, "op", operations.at(static_cast<std::size_t>(change.operation)));
  write_member(out, "reason", dynamic_cast<const TooLarge*>(&letter.fault) ? "too-large" : "unrepresentable");
  write_member(out, "error", letter.fault.what());
  write_member(out, "fix", letter.fault.fix());
  write_member(out, "delivered", remainders.at(static_cast<std::size_t>(letter.delivered)));
  out.append(R"("before":)");
  write_row(out, table, change.before, {});
  out.append(R"(,"after":)");
  write_row(out, table, change.operation == Operation::remove ? Row{} : change.after, change.before);
  out.append(R"(,"source":)");
  Envelope envelope(context, table);
  write_value(out, envelope.schemas()[Envelope::source],
              envelope.values({change, 0, {}, 0})[Envelope::source]);
  out.append('}');
}

}  // namespace tailrace::format
