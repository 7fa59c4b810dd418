#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/buffer.h"
#include "model/change.h"

namespace tailrace::format {

// Writes the `source` object of one table's events as JSON.
class SourceBlockWriter {
 public:
  SourceBlockWriter(const std::string& pipeline_name, const SourceInfo& source, const TableSchema& table);

  void write(Buffer& out, const Change& change);

 private:
  struct Moment {
    std::int64_t time_us;
    bool snapshot;
    bool incremental;

    bool operator==(const Moment&) const = default;
  };

  void render(const Moment& moment);

  std::string opening_;   // Up to the value of ts_ms.
  std::string database_;  // From the value of snapshot to that of sequence.
  // What lies around the values of Change::origin: one more than there are of those.
  std::vector<std::string> between_origins_;

  // All changes of a transaction share their time, so what depends on it is kept.
  std::optional<Moment> rendered_;
  Buffer before_sequence_;
  Buffer after_sequence_;
};

// Changes the source block of a read event, in place, to say that it ends the snapshot.
void mark_snapshot_end(std::span<char> event);

}  // namespace tailrace::format
