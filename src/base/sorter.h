#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"

namespace tailrace {

// A temporary file cannot be made or written, as when its folder is full.
class NoTemporarySpace : public Failure {
 public:
  using Failure::Failure;
};

// Sorts any number of byte strings in bounded memory. What does not fit goes, in sorted runs, to a file in
// TMPDIR that has no name. Throws Failure if that cannot be written, and for an entry of over 4 GiB.
class Sorter {
 public:
  static constexpr std::size_t default_memory_bytes = std::size_t{32} << 20U;

  explicit Sorter(std::size_t memory_bytes = default_memory_bytes)
      : memory_bytes_(std::min<std::size_t>(memory_bytes, UINT32_MAX)) {}

  void add(std::string_view entry);

  // The next entry in byte order, which lasts until the next call. Nothing may be added after the first call.
  std::optional<std::string_view> next();

  std::uint64_t size() const { return size_; }

 private:
  struct Slot {
    std::uint64_t prefix;  // The first eight bytes that not all entries share, which decide most comparisons.
    std::uint32_t offset;
    std::uint32_t size;
  };

  struct Run {
    std::uint64_t file_offset = 0;
    std::uint64_t file_end = 0;
    std::string buffer;
    std::size_t buffer_offset = 0;
    std::array<std::uint64_t, 2> head{};  // The entry's first bytes, which decide most comparisons.
    std::string_view entry;

    bool operator<(const Run& other) const;
  };

  std::string_view entry_of(const Slot& slot) const { return {bytes_.data() + slot.offset, slot.size}; }
  void sort_slots();
  void sort_by_prefix(std::span<Slot> slots, std::span<Slot> spare) const;
  void spill();
  void append_to_file(std::string_view bytes);
  void begin_reading();
  void sink_first_run();
  bool advance(Run& run) const;
  std::string_view take(Run& run, std::size_t size) const;

  std::size_t memory_bytes_;  // No more than a slot's offset can hold.
  std::uint64_t size_ = 0;
  std::string bytes_;
  std::vector<Slot> slots_;

  Descriptor file_;
  std::uint64_t file_size_ = 0;
  std::vector<Run> runs_;

  bool reading_ = false;
  std::size_t next_slot_ = 0;
  std::vector<Run*> heap_;  // The least is first.
  bool is_first_taken_ = false;
};

// Appends a number so that byte order is numeric order, for those that are not negative.
template <typename Integer>
void append_sortable(std::string& entry, Integer value) {
  std::array<char, sizeof(Integer)> bytes{};
#pragma GCC unroll 8  // That lets the compiler make one byte swap of it.
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * (bytes.size() - 1 - i)));
  entry.append(bytes.data(), bytes.size());
}

}  // namespace tailrace
