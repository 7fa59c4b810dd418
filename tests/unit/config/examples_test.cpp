#include "support.h"

namespace tailrace {
namespace {

const std::filesystem::path repository = TAILRACE_SOURCE_DIR;

TEST(Examples, TheExampleFileLoads) {
  const Settings settings = load_settings(repository / "config/tailrace.example.yaml");
  EXPECT_EQ(settings.name, "shop");
  EXPECT_THAT(settings.tables.include, ElementsAre("public.*"));
}

TEST(Examples, TheMysqlExampleFileLoads) {
  const Settings settings = load_settings(repository / "config/mysql.example.yaml");
  EXPECT_EQ(settings.source.type, SourceType::mysql);
  EXPECT_THAT(settings.tables.include, ElementsAre("shop.*"));
}

}  // namespace
}  // namespace tailrace
