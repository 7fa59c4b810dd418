#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "pipeline/router.h"

namespace tailrace {

// Keeps an encoder for the latest shape of each table. For one thread.
class EncoderCache {
 public:
  explicit EncoderCache(Router& router) : router_(router) {}

  struct Entry {
    TablePtr table;  // Keeps its address from being reused.
    std::unique_ptr<TableEncoder> encoder;
    Keying keying;
  };

  // It lasts until another shape of the same table is asked for.
  const Entry& entry_for(const TablePtr& table);

 private:
  Router& router_;
  std::unordered_map<const TableSchema*, Entry> entries_;
  std::map<TableName, const TableSchema*> latest_;
};

}  // namespace tailrace
