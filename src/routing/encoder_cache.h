#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "routing/router.h"

namespace tailrace {

// Keeps an encoder for the latest shape of each table. For one thread.
class EncoderCache {
 public:
  // It is called before an encoder is made for a shape of rows, with the table's shape before it, or null.
  using OnNewShape = std::function<void(const TablePtr& shape, const TableSchema* before)>;

  EncoderCache(Router& router, OnNewShape on_new_shape)
      : router_(router), on_new_shape_(std::move(on_new_shape)) {}

  struct Entry {
    TablePtr table;  // Keeps its address from being reused.
    std::unique_ptr<TableEncoder> encoder;
    Keying keying;
  };

  // It lasts until the next call.
  const Entry& entry_for(const TablePtr& table);

 private:
  Router& router_;
  OnNewShape on_new_shape_;
  std::uint64_t hiding_revision_ = 0;
  std::unordered_map<const TableSchema*, Entry> entries_;
  std::map<TableName, const TableSchema*> latest_;
};

}  // namespace tailrace
