#include "config/name_rewriter.h"
#include "support.h"

namespace tailrace::importing {
namespace {

// One transform, whose options need no prefix.
std::string with_transform(const std::string& type, const std::string& options,
                           const std::string& alias = "t") {
  std::string lines = "transforms=t\ntransforms." + alias + ".type=" + type + '\n';
  for (const auto& [name, property] : properties_of(options))
    lines.append("transforms.").append(alias).append(".").append(name).append("=").append(property.value) +=
        '\n';
  return lines;
}

std::string with_predicate(const std::string& pattern) {
  return "predicates=p\ntransforms.t.predicate=p\n"
         "predicates.p.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches\npredicates.p."
         "pattern=" +
         pattern + '\n';
}

const std::string unwrap = "io.debezium.transforms.ExtractNewRecordState";
const std::string regex_router = "org.apache.kafka.connect.transforms.RegexRouter";
const std::string event_router = "io.debezium.transforms.outbox.EventRouter";

std::string routed(const std::string& lines, const std::string& topic) {
  return NameRewriter(mapped(postgres + lines).topics.routes.at(0).topic).apply(topic).value_or("no match");
}

TEST(Flat, NamesFieldsAndHeadersAsDebeziumDoes) {
  const FormatSettings format =
      mapped(postgres +
             with_transform(unwrap,
                            "add.fields=op,source.ts_ms,txId:tx,id\nadd.headers=db\nadd.headers.prefix="))
          .format;
  using testing::FieldsAre;
  EXPECT_EQ(format.type, FormatType::flat);
  EXPECT_THAT(format.flat.fields,
              ElementsAre(FieldsAre("__op", "", "op"), FieldsAre("__source_ts_ms", "source", "ts_ms"),
                          FieldsAre("__tx", "source", "txId"), FieldsAre("__id", "transaction", "id")));
  EXPECT_THAT(format.flat.headers, ElementsAre(FieldsAre("db", "source", "db")));
  EXPECT_THAT(problems_of(postgres + with_transform(unwrap, "add.fields=gtid")),
              HasSubstr("no field of the envelope"));
}

TEST(Flat, TreatsDeletesByTheOldOptionsAndTheNew) {
  const auto deletes = [](const std::string& options, const std::string& more = "") {
    return mapped(postgres + with_transform(unwrap, options) + more).format.flat.deletes;
  };
  EXPECT_EQ(deletes(""), FlatDeletes::tombstone);
  EXPECT_EQ(deletes("drop.tombstones=true"), FlatDeletes::drop);
  EXPECT_EQ(deletes("drop.tombstones=false"), FlatDeletes::tombstone);
  EXPECT_EQ(deletes("drop.tombstones=false", "tombstones.on.delete=false"), FlatDeletes::drop);
  EXPECT_EQ(deletes("delete.handling.mode=rewrite"), FlatDeletes::rewrite);
  EXPECT_EQ(deletes("delete.handling.mode=rewrite\ndrop.tombstones=false"),
            FlatDeletes::rewrite_and_tombstone);
  EXPECT_EQ(deletes("delete.tombstone.handling.mode=rewrite-with-tombstone", "tombstones.on.delete=false"),
            FlatDeletes::rewrite);
  EXPECT_EQ(deletes("delete.tombstone.handling.mode=drop", "skipped.operations=none"), FlatDeletes::drop);
}

TEST(Routers, TranslateReplacements) {
  EXPECT_EQ(routed(with_transform(regex_router, "regex=([^.]+)\\.(?<s>[^.]+)\\.(.*)\nreplacement=$31\\.${s}"),
                   "shop.public.a"),
            "a1.public");
  EXPECT_EQ(routed("topic.delimiter=_", "shop.public.a"), "shop_public_a");
  EXPECT_THAT(problems_of(postgres + with_transform(regex_router, "regex=a\nreplacement=$1")),
              HasSubstr("no group"));
}

TEST(Routers, FollowAPredicateOnlyWhereOneExpressionSaysBoth) {
  const std::string all =
      with_transform(regex_router, "regex=(.*)\nreplacement=x.$1") + with_predicate("shop\\.(a|b)");
  EXPECT_EQ(routed(all, "shop.a"), "x.shop.a");
  EXPECT_EQ(routed(all, "shop.c"), "no match");
  EXPECT_THAT(problems_of(postgres + all + "transforms.t.negate=true"), HasSubstr("transforms.t.predicate"));
  EXPECT_THAT(problems_of(postgres + all + "transforms.t.regex=s(.*)"), HasSubstr("transforms.t.predicate"));
  EXPECT_THAT(problems_of(postgres + all + "predicates.p.type=RecordIsTombstone"),
              HasSubstr("transforms.t.predicate"));
}

TEST(Routers, OfLogicalTablesAddAFieldToKeys) {
  const auto route = [](const std::string& type, const std::string& more) {
    return mapped(postgres + with_transform("io.debezium.transforms." + type,
                                            "topic.regex=(.*)_\\d\ntopic.replacement=$1\n" + more))
        .topics.routes.at(0);
  };
  EXPECT_EQ(route("ByLogicalTableRouter", "").key_field, "__dbz__physicalTableIdentifier");
  EXPECT_EQ(route("ToLogicalTopicRouter", "").key_field, "__dbz__sourceIdentifier");
  EXPECT_EQ(route("ByLogicalTableRouter", "key.enforce.uniqueness=false").key_field, "");
  const TopicRoute shards =
      route("ByLogicalTableRouter", "key.field.regex=.*_(\\d)\nkey.field.replacement=$1");
  EXPECT_TRUE(shards.renames_schemas);
  EXPECT_EQ(NameRewriter(*shards.key_value).apply("a_2"), "2");
}

TEST(Outbox, TakesItsOptions) {
  const Rule rule = mapped(postgres +
                           "table.include.list=public.outbox\nvalue.converter=JsonConverter\nvalue.converter."
                           "schemas.enable=false\n" +
                           with_transform(event_router, R"(table.field.event.key=k
route.topic.replacement=${routedByValue}.events
table.fields.additional.placement=type:header:eventType,at:envelope,p:partition
table.expand.json.payload=true
table.op.invalid.behavior=fatal)"))
                        .tables.rules.at(0);
  EXPECT_TRUE(any_matches(rule.match, "public.outbox"));
  const OutboxSettings& outbox = *rule.outbox;
  EXPECT_EQ(outbox.key + outbox.partition, "kp");
  EXPECT_EQ(NameRewriter(outbox.topic).apply("order"), "order.events");
  EXPECT_THAT(outbox.headers, ElementsAre(testing::FieldsAre("eventType", "type")));
  EXPECT_THAT(outbox.fields, ElementsAre(testing::FieldsAre("at", "at")));
  EXPECT_TRUE(outbox.expand_json && outbox.stop_on_update);
}

TEST(Outbox, FindsItsTableInAPredicate) {
  const std::string lines = postgres + with_transform(event_router, "");
  for (const char* pattern : {R"(shop\.public\.outbox)", "shop.public.outbox", R"(.*\.public\.outbox)",
                              R"(.*\.outbox$)", ".*outbox", "shop.*box", "shop.a.b|shop.public.outbox"}) {
    const std::vector<std::string> match = mapped(lines + with_predicate(pattern)).tables.rules.at(0).match;
    EXPECT_TRUE(any_matches(match, "public.outbox")) << pattern;
    EXPECT_FALSE(any_matches(match, "public.orders")) << pattern;
  }
  EXPECT_THAT(problems_of(lines + with_predicate("other.public.outbox")), HasSubstr("which table"));
  EXPECT_THAT(problems_of(lines), HasSubstr("nothing names the outbox"));
}

TEST(Outbox, LeavesOtherTablesToBeFlattened) {
  const Settings settings =
      mapped(postgres + with_transform(event_router, "") + with_predicate(".*outbox") +
             with_transform(unwrap, "predicate=p\nnegate=true", "u") + "transforms=u,t");
  EXPECT_EQ(settings.format.type, FormatType::flat);
  EXPECT_TRUE(settings.tables.rules.at(0).outbox);
}

TEST(Transforms, InAnOrderThatTailraceLacksAreProblems) {
  EXPECT_THAT(problems_of(postgres + "table.include.list=a.b\n" + with_transform(event_router, "") +
                          with_transform(regex_router, "regex=a\nreplacement=b", "r") + "transforms=r,t"),
              HasSubstr("comes after a router"));
  EXPECT_THAT(problems_of(postgres + with_transform(unwrap, "") + with_predicate("shop.public.a")),
              HasSubstr("predicate"));
  mapped(postgres + with_transform(unwrap, "") + with_predicate("shop\\..*"));
}

TEST(Transforms, ThatAreUnknownCountOnlyIfListed) {
  const std::string lines = postgres + with_transform("my.RegexRouter", "regex=a\nreplacement=b");
  EXPECT_THAT(outcome_of(lines).problems, ElementsAre(HasSubstr("my.RegexRouter")));
  mapped(lines + "transforms=");
}

}  // namespace
}  // namespace tailrace::importing
