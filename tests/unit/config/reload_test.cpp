#include "config/pipeline_files.h"
#include "config/reload_rules.h"
#include "support.h"

namespace tailrace {
namespace {

Settings loaded(const std::string& yaml) {
  return load_settings(ScratchFile(yaml).path());
}

Settings with_tables(const std::string& tables) {
  return parsed(minimal_yaml + "tables: " + tables + "\n");
}

TEST(Digest, IgnoresLayoutAndCommentsButNoValue) {
  const Settings one = loaded(minimal_yaml + "tables:\n  include:\n    - a.b  # The one.\n");
  EXPECT_EQ(one.secret_digest, loaded(minimal_yaml + "tables: {include: ['a.b']}\n").secret_digest);
  EXPECT_NE(one.digest, loaded(minimal_yaml + "tables: {exclude: [a.b]}\n").digest);
  EXPECT_NE(one.digest, loaded(minimal_yaml + "tables: {include: [a.c]}\n").digest);
}

TEST(Digest, ThatIsStoredDoesNotDependOnASecret) {
  for (const std::string& yaml : {with_source("password: #"), with_source("password_command: echo #"),
                                  with_sink("{brokers: k, properties: {sasl.password: #}}"),
                                  with_sink("{brokers: k, properties: {ssl.key.pem: #}}"),
                                  minimal_yaml + "tables: {mask_key: #0123456789abcdef}\n"}) {
    const Settings one = loaded(std::string(yaml).replace(yaml.find('#'), 1, "one"));
    const Settings other = loaded(std::string(yaml).replace(yaml.find('#'), 1, "other"));
    EXPECT_EQ(one.digest, other.digest) << yaml;
    EXPECT_NE(one.secret_digest, other.secret_digest) << yaml;
  }
}

TEST(Digest, WithTheSecretsCoversTheFilesThatHoldThem) {
  const ScratchFile secret("one");
  for (const std::string& yaml :
       {with_source("password_file: " + secret.path()), with_source("tls: {ca: " + secret.path() + "}"),
        with_sink("{brokers: k, properties: {ssl.key.location: " + secret.path() + "}}")}) {
    secret.replace("one");
    const Settings before = loaded(yaml);
    secret.replace("other");
    EXPECT_EQ(loaded(yaml).digest, before.digest) << yaml;
    EXPECT_NE(loaded(yaml).secret_digest, before.secret_digest) << yaml;
  }
}

TEST(Reloading, NamesTheKeyThatCannotChange) {
  const auto refusal_of = [](const std::string& yaml) {
    return message_of<UsageError>([&] { check_reloadable(parsed(minimal_yaml), parsed(yaml)); });
  };
  EXPECT_THAT(refusal_of(with_name("other")), StartsWith("name cannot change"));
  EXPECT_THAT(refusal_of(with_source("slot: other")), StartsWith("source.slot cannot"));
  EXPECT_THAT(refusal_of(with_source("publication: other")), StartsWith("source.publication cannot"));
  EXPECT_THAT(refusal_of(with_sink("{type: file, path: a}")), StartsWith("sink.type cannot"));
  EXPECT_NO_THROW(check_reloadable(parsed(minimal_yaml), parsed(with_source("host: other"))));
}

TEST(Reloading, TakesEachNarrowingForHidingMore) {
  const Settings running =
      with_tables("{include: [a.b, a.c], rules: [{match: a.b, exclude_columns: [x], reveal_columns: [y]}]}");
  for (const char* tables :
       {"{include: [a.b]}", "{include: [a.b, a.c], exclude: [a.c]}",
        "{rules: [{match: a.b, exclude_columns: [x, z], reveal_columns: [y]}]}",
        "{rules: [{match: a.b, exclude_columns: [x]}]}", "{rules: [{match: a.c, include_columns: [id]}]}"}) {
    EXPECT_TRUE(may_hide_more(running, with_tables(tables))) << tables;
  }
  for (const char* tables : {"{include: [a.b, a.c, a.d]}",
                             "{rules: [{match: a.b, exclude_columns: [x], reveal_columns: [y]}, "
                             "{match: a.c, topic: t}]}"}) {
    EXPECT_FALSE(may_hide_more(running, with_tables(tables))) << tables;
  }
}

TEST(Sharing, RefusesTheSameSlotOrServerIdOnOneServerAndTheSameFile) {
  const auto pipeline = [](const std::string& name, const std::string& source, const std::string& sink) {
    return parsed("name: " + name + "\nsource: {user: u, " + source + "}\nsink: {" + sink + "}\n");
  };
  const auto clash = [](const Settings& one, const Settings& other) {
    return message_of<UsageError>([&] { check_no_clash(one, other, "b.yaml"); });
  };
  const std::string postgres = "type: postgres, database: d";
  const std::string mysql = "type: mysql, server_id: 7";
  const std::string kafka = "brokers: k";
  EXPECT_THAT(clash(pipeline("a-b", postgres, kafka), pipeline("a_b", postgres + ", host: localhost", kafka)),
              StartsWith("source.slot is the same as in b.yaml"));
  EXPECT_THAT(clash(pipeline("a", mysql, kafka), pipeline("b", mysql, kafka)),
              StartsWith("source.server_id"));
  EXPECT_THAT(clash(pipeline("a", postgres, "type: file, path: x"),
                    pipeline("b", postgres, "type: file, path: ./y/../x")),
              StartsWith("sink.path"));
  EXPECT_NO_THROW(check_no_clash(pipeline("a", mysql, kafka), pipeline("b", mysql + ", port: 1", kafka), ""));
}

}  // namespace
}  // namespace tailrace
