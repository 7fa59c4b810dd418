#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "config/settings.h"
#include "pipeline/router.h"

namespace tailrace {

// Encodes the log's changes, of any table, keeping an encoder for the latest shape of each. For one thread.
class ChangeEncoder {
 public:
  ChangeEncoder(Router& router, TruncateMode truncate, bool sink_compacts)
      : router_(router), truncate_(truncate), sink_compacts_(sink_compacts) {}

  void encode(const Change& change, Batch& batch);

 private:
  struct Entry {
    TablePtr table;  // Keeps its address from being reused.
    std::unique_ptr<TableEncoder> encoder;
  };

  TableEncoder& encoder_for(const TablePtr& table);
  bool emits_truncate(const TableSchema& table) const;

  Router& router_;
  TruncateMode truncate_;
  bool sink_compacts_;
  std::unordered_map<const TableSchema*, Entry> entries_;
  std::map<TableName, const TableSchema*> latest_;
};

}  // namespace tailrace
