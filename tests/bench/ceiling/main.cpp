#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>
#include <vector>

#include "ceiling.h"

namespace ceiling {

const char* source(const std::string& key) {
  const char* value = std::getenv(("SOURCE_" + key).c_str());  // NOLINT(concurrency-mt-unsafe)
  expect(value != nullptr, "the source is not in the environment");
  return value;
}

std::vector<std::string> read_records(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  expect(!lines.empty() && lines.size() % 2 == 0, "the file holds no records");
  return lines;
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace ceiling

int main(int argc, char** argv) {
  try {
    const std::map<std::string, ceiling::Clock::duration (*)(ceiling::Arguments)> jobs{
        {"postgres-tables", ceiling::read_postgres_tables},
        {"postgres-log", ceiling::read_postgres_log},
        {"mysql-tables", ceiling::read_mysql_tables},
        {"mysql-log", ceiling::read_mysql_log},
        {"produce", ceiling::produce},
        {"consume", ceiling::consume},
        {"tick", ceiling::tick},
        {"redis", ceiling::add_to_redis},
        {"nats", ceiling::publish_to_nats}};
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const auto time = jobs.at(arguments.at(0))(std::span(arguments).subspan(1));
    std::cout << std::chrono::duration<double>(time).count() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
