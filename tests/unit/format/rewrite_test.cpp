#include <fmt/core.h>
#include <gtest/gtest.h>

#include "fixture.h"
#include "format/encodings/json_rewriter.h"
#include "format/json/json_members.h"

namespace tailrace::format {
namespace {

const std::vector<Edit> sample_edits{{.field = "a", .copy_of = "b"},
                                     {.field = "b"},
                                     {.parent = "s", .field = "t", .value = text("n\"ew")},
                                     {.field = "op", .value = integer(7), .is_required = true}};

std::string rewritten(JsonRewriter& rewriter, std::string_view object) {
  Buffer out;
  const bool whole = rewriter.rewrite(out, object, sample_edits);
  return (whole ? "" : "refused") + std::string(out.view());
}

TEST(FirstValue, EndsAtTheSamePlaceWhereverItsQuotesAndBracketsFall) {
  const std::string next = R"(,"next":{"x":"]}"},"and":"more than a block"})";
  for (std::size_t length = 0; length < 40; ++length) {
    const std::string fill(length, 'x');
    for (const std::string hard : {"", R"(\")", R"(\\)", R"(\\\")", "}", "]{[", "\xfb\xdd;="}) {
      const std::string string = fmt::format(R"("{0}{1}{0}")", fill, hard);
      for (const std::string& value : {string, fmt::format("{{{0}:{0}}}", string),
                                       "[[" + string + R"(,"a","b","c","d","e","f","g","h"],{}])"}) {
        EXPECT_EQ(first_value(value), value);
        EXPECT_EQ(first_value(value + next), value);
        EXPECT_EQ(first_value(value.substr(0, value.size() - 1)), "") << value;
      }
    }
  }
  EXPECT_EQ(first_value("-1.5e3}"), "-1.5e3");
  EXPECT_EQ(first_value("12"), "");
}

TEST(JsonRewriter, GivesEachObjectItsOwnResultWhateverCameBefore) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"a":null,"b":{"v":1},"s":{"t":"x","u":2},"op":"c"})",
       R"({"a":{"v":1},"b":null,"s":{"t":"n\"ew","u":2},"op":7})"},
      {R"({"a":{"v":0},"b":{"v":"},\"s\":"},"s":{"t":null,"u":[3, 4]},"op":"u"})",
       R"({"a":{"v":"},\"s\":"},"b":null,"s":{"t":"n\"ew","u":[3, 4]},"op":7})"},
      {R"({"a":null,"b":{"v":1},"s":{"t":"x","u":23},"op":"c"})",
       R"({"a":{"v":1},"b":null,"s":{"t":"n\"ew","u":23},"op":7})"},
      {R"({"a":null,"b":1,"s":null,"op":"c"})", R"({"a":1,"b":null,"s":null,"op":7})"},
      {R"({"a":null,"b":1,"s":{"u":2,"t":"x"},"op":"c"})",
       R"({"a":1,"b":null,"s":{"u":2,"t":"n\"ew"},"op":7})"},
      {R"({"a":null,"b":1,"s":{"u":2,"t":"x"},"op":"c","t":5})",
       R"({"a":1,"b":null,"s":{"u":2,"t":"n\"ew"},"op":7,"t":5})"},
      {R"({ "op" : 1, "a": 2, "s": { } })", R"({"op":7,"a":null,"s":{}})"},
      {R"({"a":null,"b":1,"s":{"u":2,"t":"x"},"po":"c"})", "refused"},
      {R"({"a":null,"b":1,"s":{"u":2,"t":"x"},"op":"c")", "refused"},
      {R"({"a":null,"b":,"s":{"u":2,"t":"x"},"op":"c"})", "refused"},
      {"", "refused"}};
  for (const auto& [earlier, its_result] : cases) {
    for (const auto& [object, expected] : cases) {
      JsonRewriter rewriter;
      EXPECT_EQ(rewritten(rewriter, earlier), its_result);
      EXPECT_EQ(rewritten(rewriter, object), expected) << "after " << earlier;
    }
  }
}

TEST(JsonRewriter, FollowsAPlanOnlyWhereANewOneWouldAgree) {
  const std::string object = R"({"a":null,"b":{"v":[1]},"s":{"t":"x","u":20},"op":"c"})";
  for (std::size_t at = 0; at <= object.size(); ++at) {
    for (const char* const put : {"", "\"", "\\", "{", "}", "]", ",", ":", " ", "0"}) {
      for (const std::size_t replaced : {0, 1}) {
        const std::string changed = std::string(object).replace(at, replaced, put);
        JsonRewriter used;
        JsonRewriter fresh;
        rewritten(used, object);
        EXPECT_EQ(rewritten(used, changed), rewritten(fresh, changed)) << changed;
      }
    }
  }
}

TEST(Rewriter, NeedsItsRequiredFieldsInEveryEncoding) {
  for (const EncodingType type :
       {EncodingType::json, EncodingType::json_with_schema, EncodingType::avro, EncodingType::protobuf}) {
    EncodedTable table(table_with({TypeKind::int32}), encoded_as(type));
    table.insert({integer(1), integer(2)});
    const Encoding& encoding = *table.format.context().values;
    Buffer out;
    Buffer scratch;
    std::array<Edit, 2> edits{Edit{.field = "op", .value = text("d"), .is_required = true},
                              Edit{.field = "absent", .is_required = true}};
    EXPECT_FALSE(encoding.rewriter()(out, *table.value(0), edits));
    EXPECT_EQ(out.size(), 0);
    edits[1].is_required = false;
    ASSERT_TRUE(encoding.rewriter()(out, *table.value(0), edits));
    Json expected = table.decoded(0);
    expected["op"] = "d";
    EXPECT_EQ(Json::parse(encoding.to_json(out.view(), scratch).value()), expected);
  }
}

}  // namespace
}  // namespace tailrace::format
