#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/buffer.h"

namespace tailrace {

// A destination. The pipeline keeps each at one address for as long as a sink may see it.
struct Topic {
  std::string name;
  bool keyed = true;
};

// A part of a batch's bytes, or null.
struct Slice {
  static constexpr std::size_t null_offset = std::numeric_limits<std::size_t>::max();

  std::size_t offset = null_offset;
  std::size_t size = 0;

  bool is_null() const { return offset == null_offset; }
};

struct Header {
  std::string_view name;  // A literal.
  Slice value;
};

struct Record {
  const Topic* topic = nullptr;
  Slice key;
  Slice value;  // Null in a tombstone.
  std::size_t first_header = 0;
  std::size_t header_count = 0;
  int partition = -1;  // Unless given, the key decides.
};

// Encoded records, in order. The records of one change may share slices.
struct Batch {
  // A point between two changes.
  struct Mark {
    std::size_t bytes = 0;
    std::size_t records = 0;
    std::size_t headers = 0;
  };

  Buffer bytes;
  std::vector<Record> records;
  std::vector<Header> headers;

  // The bytes written from `offset` on.
  Slice slice_from(std::size_t offset) const { return {offset, bytes.size() - offset}; }
  std::optional<std::string_view> view(Slice slice) const {
    if (slice.is_null()) return std::nullopt;
    return bytes.view().substr(slice.offset, slice.size);
  }

  Mark mark() const { return {bytes.size(), records.size(), headers.size()}; }
  // Forgets all that was added after `mark`.
  void truncate(const Mark& mark);
  // Moves all that was added after `mark` into a new batch.
  Batch split_off(const Mark& mark);

  std::size_t memory_bytes() const;
};

}  // namespace tailrace
