#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "mysql/codec/catalog_column.h"

namespace tailrace::mysql {

class Charset;

// Runs one SELECT, on a connection that has had session_settings().
using RunQuery = std::function<std::vector<TextRow>(const std::string& sql)>;

// The character sets of one server. Each is learnt from the server itself on first use, because its tables
// differ from every other vendor's. Any thread may call; `query` runs inside those calls, one at a time.
class Charsets {
 public:
  Charsets(Flavor flavor, RunQuery query) : flavor_(flavor), query_(std::move(query)) {}

  // Both give null for `binary`, and throw Failure for what the server does not know.
  std::shared_ptr<const Charset> named(const std::string& name);
  std::shared_ptr<const Charset> of_collation(std::uint64_t id);

 private:
  std::string name_of_collation(std::uint64_t id);

  Flavor flavor_;
  RunQuery query_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::string> names_by_collation_;
  std::map<std::string, std::shared_ptr<const Charset>> charsets_;
};

}  // namespace tailrace::mysql
