#include "support.h"

namespace tailrace {
namespace {

std::string with_mysql(const std::string& keys) {
  return "name: shop\nsink: {type: stdout}\nsource: {type: mysql, user: cdc, " + keys + "}\n";
}

TEST(MysqlSource, NeedsNoDatabaseAndHasItsOwnPort) {
  const SourceSettings source = parsed(with_mysql("")).source;
  EXPECT_EQ(source.type, SourceType::mysql);
  EXPECT_EQ(source.port, 3306);
  EXPECT_EQ(source.server_id, std::nullopt);
  EXPECT_EQ(parsed(with_mysql("port: 3307")).source.port, 3307);
}

TEST(MysqlSource, TheKeysOfTheOtherDatabaseAreRefused) {
  EXPECT_THAT(refusal(with_mysql("database: shop")), HasSubstr("tables.include"));
  EXPECT_THAT(refusal(with_mysql("slot: s")), HasSubstr("only for source.type postgres"));
  EXPECT_THAT(refusal(with_source("server_id: 7")), HasSubstr("only for source.type mysql"));
}

TEST(MysqlSource, AServerIdHas32BitsAndIsNotZero) {
  EXPECT_EQ(parsed(with_mysql("server_id: 4294967295")).source.server_id, 4294967295U);
  for (const std::string id : {"0", "-1", "4294967296", "x"}) {
    EXPECT_THAT(refusal(with_mysql("server_id: " + id)), HasSubstr("from 1 to 4294967295"));
  }
}

TEST(MysqlSource, VerifyingTheChainNeedsTheTrustedCertificates) {
  EXPECT_THAT(refusal(with_mysql("tls: {mode: verify-ca}")), HasSubstr("no ca"));
}

TEST(MysqlSource, CanStartFromAPositionWithASinkThatKeepsNoState) {
  EXPECT_EQ(parsed(with_mysql("start_from: 'binlog.000002:4'")).source.start_from, "binlog.000002:4");
}

}  // namespace
}  // namespace tailrace
