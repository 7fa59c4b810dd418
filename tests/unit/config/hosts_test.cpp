#include "support.h"

namespace tailrace {
namespace {

std::vector<Address> hosts_of(const std::string& value) {
  return parsed(with_source("hosts: " + value)).source.hosts;
}

TEST(Hosts, AreNamesAddressesOrSocketsWithOrWithoutAPort) {
  EXPECT_THAT(hosts_of("[a:1, b, '[::1]:2', '[2001:db8::1]', /run/pg:3]"),
              ElementsAre(Address{"a", 1}, Address{"b", 5432}, Address{"::1", 2},
                          Address{"2001:db8::1", 5432}, Address{"/run/pg", 3}));
  EXPECT_THAT(
      parsed("name: a\nsink: {type: stdout}\nsource: {type: mysql, user: u, hosts: [a]}").source.hosts,
      ElementsAre(Address{"a", 3306}));
}

TEST(Hosts, CanComeFromOneVariable) {
  set_variable("DB_HOSTS", "a:1, b:2");
  EXPECT_THAT(hosts_of("${DB_HOSTS}"), ElementsAre(Address{"a", 1}, Address{"b", 2}));
}

TEST(Hosts, ALoneEntryIsTheHostAndThePort) {
  const SourceSettings source = parsed(with_source("hosts: [a:1]")).source;
  EXPECT_EQ(source.host, "a");
  EXPECT_EQ(source.port, 1);
}

TEST(Hosts, EachMistakeIsNamed) {
  std::string many = "h";
  for (int i = 0; i < 16; ++i) many += ",h" + std::to_string(i);
  for (const auto& [value, words] : std::vector<std::pair<std::string, std::string>>{
           {"[]", "is empty"},
           {"[a:0]", "from 1 to 65535"},
           {"[a:65536]", "from 1 to 65535"},
           {"['a:']", "from 1 to 65535"},
           {"[':1']", "not host:port"},
           {"a:1 b:2", "not host:port"},
           {"a,,b", "not host:port"},
           {"['::1:5432']", "without brackets"},
           {"[a, a:5432]", "twice"},
           {many, "more than 16"},
           {"[a]\n  host: b", "source.host cannot be used with source.hosts"},
           {"[a]\n  port: 1", "source.port cannot be used with source.hosts"}}) {
    EXPECT_THAT(refusal(with_source("hosts: " + value)), HasSubstr(words));
  }
  EXPECT_THAT(refusal(with_source("host: a,b")), HasSubstr("several servers as hosts"));
}

TEST(Hosts, AUrlIsRefusedWithoutItsPassword) {
  EXPECT_THAT(refusal(with_source("hosts: ['postgres://u:s3cret@a:1']")),
              AllOf(HasSubstr("not host:port"), Not(HasSubstr("s3cret"))));
}

}  // namespace
}  // namespace tailrace
