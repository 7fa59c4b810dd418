#include <gtest/gtest.h>

#include "format/format.h"
#include "inspect/event_text.h"
#include "inspect/record_decoder.h"

namespace tailrace::inspect {
namespace {

Event update(std::string_view before, std::string_view after) {
  return {.op = Event::Op::update, .key = "null", .before = fields_of(before), .after = fields_of(after)};
}

std::string changed(const Event& event, std::string_view previous) {
  const std::optional<Fields> row = fields_of(previous);
  const std::optional<ColumnChanges> changes = changes_of(event, row ? &*row : nullptr);
  if (!changes) return "unknown";
  std::string text;
  for (const auto& [name, old_value, new_value] : *changes)
    text.append(text_of(name)).append(":").append(old_value).append(">").append(new_value).append(" ");
  return text;
}

TEST(Changes, ComeFromTheOldRowOrElseFromTheEventBefore) {
  EXPECT_EQ(changed(update("null", R"({"a":2,"b":1})"), ""), "unknown");
  EXPECT_EQ(changed(update(R"({"a":1,"b":1})", R"({"a":2,"b":1})"), R"({"a":0,"b":0})"), "a:1>2 ");
  EXPECT_EQ(changed(update("null", R"({"a":2,"b":1,"c":3})"), R"({"b":1,"a":1})"), "a:1>2 c:null>3 ");
}

TEST(Changes, LeaveOutWhatTheLogLeftOut) {
  EXPECT_EQ(changed(update(R"({"a":1,"b":null})", R"({"a":2,"b":1})"), R"({"a":1,"b":1})"), "a:1>2 ");
  Event event = update(R"({"a":0,"b":"x"})", R"({"a":2,"b":"__debezium_unavailable_value"})");
  event.headers = {{"__tailrace.old_fillers", R"(["a"])"}, {"__tailrace.unavailable", R"(["b"])"}};
  EXPECT_EQ(changed(event, ""), "");
}

TEST(Screen, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(escaped("a\x1b[2J\n\x7f\xc2\x9b\xff é"), R"(a\u001b[2J\u000a\u007f\u009b\ufffd é)");
  EXPECT_EQ(json_line("{\n\"a\":\"\xe2\x80\x8f\"}"), R"({ "a":"\u200f"})");
}

TEST(Screen, CutsValuesOnlyOnATerminalAndBetweenCharacters) {
  EXPECT_EQ(Style().value(R"("ééééé")", 4), R"("ééééé")");
  EXPECT_EQ(Style{80}.value(R"("ééééé")", 4), "\"éé…");
  EXPECT_EQ(Style().value(R"("\uD83D\uDE00\\uD83D\uD83D")", 4), R"("😀\\uD83D\uD83D")");
}

TEST(Screen, ShowsWhereLongValuesBeginToDiffer) {
  const std::string start(100, 'x');
  const auto [first, second] = describe_pair(start + "1", start + "2", Style{80}, 12);
  EXPECT_EQ(first, "…xxxx1");
  EXPECT_EQ(second, "…xxxx2");
}

TEST(RecordDecoder, MakesValidJsonOfAnyBytes) {
  for (const FormatType type : {FormatType::debezium, FormatType::flat, FormatType::maxwell}) {
    const Format format("shop", {.type = type}, {});
    RecordDecoder decoder(format.context());
    for (const std::string_view bytes :
         {"", "\xff", "{", "[1]", "\xEF\xBB\xBF{}", "{\"a\":\n1}", R"({"a":tru})",
          R"({"op":"u","after":{"a":x}})", R"({"op":"c","after":3})",
          R"({"type":"update","data":{"a":1},"old":{"a":}})",
          R"({"op":"c","source":{"ts_ms":9223372036854775807,"table":1}})"}) {
      Event event;
      decoder.decode_row(
          {.topic = "t", .key = bytes, .value = bytes, .headers = {{"__tailrace.reread", bytes}}}, event);
      const std::string line = event_as_json(event, changes_of(event, nullptr));
      EXPECT_TRUE(is_json(line)) << line;
      EXPECT_EQ(line.find('\n'), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace tailrace::inspect
