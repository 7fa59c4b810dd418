#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/thread.h"
#include "mysql/codec/catalog_column.h"
#include "mysql/codec/values/charset.h"

namespace tailrace::mysql {

// Runs one SELECT, on a connection that has run session_settings().
using RunQuery = std::function<std::vector<TextRow>(const std::string& sql)>;

// The character sets of one server. Each is learnt from the server itself on first use, because its tables
// differ from every other vendor's. Any thread may call; `query` runs inside those calls, one at a time.
class Charsets {
 public:
  Charsets(Flavor flavor, RunQuery query) : flavor_(flavor), query_(std::move(query)) {}

  // These two return null for `binary`. All three throw Failure for what the server does not know.
  std::shared_ptr<const Charset> named(const std::string& name);
  std::shared_ptr<const Charset> of_collation(std::uint64_t id);
  // For a statement or a label, which is text even under the collation `binary`, or under none (0). The
  // server reads those as UTF-8.
  std::shared_ptr<const Charset> of_text(std::uint64_t collation);

 private:
  std::string name_of_collation(std::uint64_t id);

  Flavor flavor_;
  RunQuery query_;
  Mutex mutex_;
  std::map<std::uint64_t, std::string> names_by_collation_ GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<const Charset>> charsets_ GUARDED_BY(mutex_);
};

// The character set of the catalog's own text, and of JSON.
const std::shared_ptr<const Charset>& utf8_charset();

}  // namespace tailrace::mysql
