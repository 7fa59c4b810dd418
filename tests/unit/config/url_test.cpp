#include "config/url.h"

#include "support.h"

namespace tailrace {
namespace {

std::string with_registry(const std::string& url) {
  return minimal_yaml + "format: {encoding: avro, registry: {url: '" + url + "'}}\n";
}

std::string origin_and_path(const std::string& url) {
  const RegistrySettings registry = parsed(with_registry(url)).format.registry.value_or(RegistrySettings());
  return registry.origin + ' ' + registry.path;
}

TEST(RegistryUrl, IsSplitIntoOriginAndPath) {
  EXPECT_EQ(origin_and_path("http://schema_registry"), "http://schema_registry ");
  EXPECT_EQ(origin_and_path("http://127.0.0.1:8081//"), "http://127.0.0.1:8081 ");
  EXPECT_EQ(origin_and_path("https://[::1]:8081/apis/a%20b/"), "https://[::1]:8081 /apis/a%20b");
}

TEST(RegistryUrl, IsRefusedUnlessItIsOneHttpUrlWithNoLogin) {
  for (const char* url : {"registry:8081", "ftp://r", "http://", "http:///a", "http://a,http://b",
                          "http://a,b", "http://r?", "http://r/#a", "http://r/a b", "http://r:port"}) {
    EXPECT_THAT(refusal(with_registry(url)), HasSubstr("is not one URL")) << url;
  }
  for (const char* url : {"http://u:QQQ@r", "http://u:1/QQQ@r"})
    EXPECT_THAT(refusal(with_registry(url)), AllOf(HasSubstr("holds a login"), Not(HasSubstr("Q"))));
}

TEST(PercentEncoding, ReadsBackWhatItWrites) {
  EXPECT_EQ(config::percent_encoded("a.b-c_d/é +\n"), "a.b-c_d%2F%C3%A9%20%2B%0A");
  EXPECT_EQ(config::percent_decoded("a%2f%C3%A9é+%0A"), "a/éé+\n");
  for (const char* text : {"%", "a%4", "%zz"}) EXPECT_EQ(config::percent_decoded(text), std::nullopt) << text;
}

}  // namespace
}  // namespace tailrace
