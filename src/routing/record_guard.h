#pragma once

#include <atomic>
#include <memory>

#include "connector/sink.h"
#include "format/format.h"

namespace tailrace {

// Applies sink.on_bad_record. Any thread may call.
class RecordGuard {
 public:
  // With no topic for dead letters, a bad record is thrown.
  RecordGuard(Sink& sink, const Format& format, const Topic* dead_letters)
      : sink_(sink), format_(format), dead_letters_(dead_letters) {}

  // Wraps an encoder so that it makes no record that its topic would refuse. Dead letters, which have no key,
  // go into the same batch.
  std::unique_ptr<TableEncoder> guard(std::unique_ptr<TableEncoder> encoder, const Destination& to);

 private:
  class Encoder;

  void post(const DeadLetter& letter, const std::string* table, Batch& batch);

  Sink& sink_;
  const Format& format_;
  const Topic* dead_letters_;
  std::atomic<std::uint64_t> posted_{0};
};

// The delete of a row, which holds its key alone. It lasts as long as `cells` and `change`.
Change removal_by_key(const Change& change, Row row, std::vector<Value>& cells);

}  // namespace tailrace
