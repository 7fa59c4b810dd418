#include <regex>

#include "support.h"

namespace tailrace {
namespace {

const std::filesystem::path repository = TAILRACE_SOURCE_DIR;

// The yaml blocks of a page that are whole files.
std::vector<std::string> configurations_in(const std::filesystem::path& page) {
  std::vector<std::string> blocks;
  std::ifstream stream(page);
  for (std::string line; std::getline(stream, line);) {
    if (line != "```yaml") continue;
    std::string block;
    while (std::getline(stream, line) && line != "```") block += line + '\n';
    if (block.starts_with("name:")) blocks.push_back(block);
  }
  return blocks;
}

void set_variables_of(const std::string& yaml) {
  const std::regex reference(R"(\$\{(\w+)\})");
  for (std::sregex_iterator match(yaml.begin(), yaml.end(), reference), end; match != end; ++match) {
    set_variable(match->str(1).c_str(), "1");
  }
}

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

TEST(Examples, EveryWholeFileInTheManualLoads) {
  std::size_t count = 0;
  for (const char* page : {"README.md", "docs/configuration.md", "docs/mysql.md", "docs/security.md"}) {
    for (const std::string& yaml : configurations_in(repository / page)) {
      set_variables_of(yaml);
      EXPECT_NO_THROW(parse_settings(page, yaml)) << yaml;
      ++count;
    }
  }
  EXPECT_GE(count, 3U);
}

}  // namespace
}  // namespace tailrace
