#include "base/sorter.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <system_error>
#include <utility>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/runtime.h"

namespace tailrace {
namespace {

constexpr std::size_t run_block_bytes = std::size_t{64} << 10U;

[[noreturn]] void throw_spill_error(int code) {
  throw NoTemporarySpace(fmt::format("cannot use a temporary file to sort keys: {}", system_message(code)),
                         "set TMPDIR to a writable folder with room for about 150 bytes a row");
}

Descriptor open_nameless_file() {
  try {
    return runtime().open_temporary_file();
  } catch (const std::system_error& error) {
    throw_spill_error(error.code().value());
  }
}

// Eight bytes from `at` on, as a number that sorts as they do. Those past the end count as zeros.
std::uint64_t number_at(std::string_view entry, std::size_t at) {
  std::uint64_t bytes = 0;
  if (at + sizeof bytes <= entry.size()) {
    std::memcpy(&bytes, &entry[at], sizeof bytes);
  } else if (at < entry.size()) {
    std::memcpy(&bytes, &entry[at], entry.size() - at);
  }
  return be64toh(bytes);
}

}  // namespace

void Sorter::add(std::string_view entry) {
  require(!reading_, "nothing is added to a sorter that is being read");
  if (entry.size() > UINT32_MAX) {
    throw Failure("cannot sort a key of more than 4 GiB",
                  "give the table a shorter key, or list it under tables.exclude");
  }
  const std::size_t slot_bytes = slots_.size() * 2 * sizeof(Slot);  // Sorting takes a spare for each.
  if (bytes_.size() + entry.size() + slot_bytes > memory_bytes_ && !slots_.empty()) spill();
  slots_.push_back({0, static_cast<std::uint32_t>(bytes_.size()), static_cast<std::uint32_t>(entry.size())});
  bytes_ += entry;
  ++size_;
}

void Sorter::sort_slots() {
  if (slots_.empty()) return;
  std::string_view shared = entry_of(slots_.front());
  for (const Slot& slot : slots_)
    shared = {shared.begin(), std::ranges::mismatch(shared, entry_of(slot)).in1};
  for (Slot& slot : slots_) slot.prefix = number_at(entry_of(slot), shared.size());
  std::vector<Slot> spare(slots_.size());
  sort_by_prefix(slots_, spare);
}

// Deals the slots into buckets by the highest bits in which their prefixes differ, and sorts each bucket in
// the same way. Prefixes are mostly hashes or offsets, which two rounds put nearly in order.
void Sorter::sort_by_prefix(std::span<Slot> slots, std::span<Slot> spare) const {
  constexpr std::size_t few_slots = 16;
  constexpr std::uint64_t bucket_bits_max = 10;
  std::uint64_t differing = 0;
  for (const Slot& slot : slots) differing |= slot.prefix ^ slots.front().prefix;
  if (slots.size() <= few_slots || differing == 0) {
    std::ranges::sort(slots, [this](const Slot& a, const Slot& b) {
      return a.prefix != b.prefix ? a.prefix < b.prefix : entry_of(a) < entry_of(b);
    });
    return;
  }
  const std::uint64_t width = std::bit_width(differing);
  const auto bits = std::min<std::uint64_t>({width, std::bit_width(slots.size()), bucket_bits_max});
  std::vector<std::size_t> places(std::size_t{1} << bits);
  const auto place_of = [&](const Slot& slot) -> std::size_t& {
    return places[slot.prefix >> (width - bits) & (places.size() - 1)];
  };
  for (const Slot& slot : slots) ++place_of(slot);
  std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
  for (const Slot& slot : slots) spare[place_of(slot)++] = slot;
  std::ranges::copy(spare.first(slots.size()), slots.begin());
  for (std::size_t start = 0; const std::size_t end : places) {
    if (end - start > 1) sort_by_prefix(slots.subspan(start, end - start), spare);
    start = end;
  }
}

void Sorter::spill() {
  if (!file_.is_open()) file_ = open_nameless_file();
  sort_slots();
  const std::uint64_t start = file_size_;
  std::string block;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    // The entries are now taken in no order of address, and each would be a miss of the cache.
    constexpr std::size_t slots_ahead = 16;
    const std::string_view ahead = entry_of(slots_[std::min(i + slots_ahead, slots_.size() - 1)]);
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    append_sortable(block, slots_[i].size);
    block += entry_of(slots_[i]);
    if (block.size() < run_block_bytes) continue;
    append_to_file(block);
    block.clear();
  }
  append_to_file(block);
  runs_.push_back({start, file_size_});
  slots_.clear();
  bytes_.clear();
}

void Sorter::append_to_file(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) throw_spill_error(errno);
    bytes.remove_prefix(written);
    file_size_ += written;
  }
}

void Sorter::begin_reading() {
  reading_ = true;
  if (runs_.empty()) {
    sort_slots();
    return;
  }
  spill();
  std::string().swap(bytes_);
  std::vector<Slot>().swap(slots_);
  for (Run& run : runs_) {
    if (advance(run)) heap_.push_back(&run);
  }
  std::ranges::sort(heap_, [](const Run* a, const Run* b) { return *a < *b; });
}

std::optional<std::string_view> Sorter::next() {
  if (!reading_) begin_reading();
  if (next_slot_ < slots_.size()) return entry_of(slots_[next_slot_++]);
  if (heap_.empty()) return std::nullopt;
  if (std::exchange(is_first_taken_, true) && !advance(*heap_.front())) {
    heap_.front() = heap_.back();
    heap_.pop_back();
    if (heap_.empty()) return std::nullopt;
  }
  sink_first_run();
  return heap_.front()->entry;
}

bool Sorter::Run::operator<(const Run& other) const {
  if (head[0] != other.head[0]) return head[0] < other.head[0];
  return head[1] != other.head[1] ? head[1] < other.head[1] : entry < other.entry;
}

// Restores the heap in one pass, where the standard library's pop and push take two.
void Sorter::sink_first_run() {
  for (std::size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap_.size()) child += *heap_[child + 1] < *heap_[child] ? 1 : 0;
    if (!(*heap_[child] < *heap_[at])) return;
    std::swap(heap_[at], heap_[child]);
  }
}

bool Sorter::advance(Run& run) const {
  if (run.file_offset == run.file_end && run.buffer_offset == run.buffer.size()) return false;
  const auto size = ByteReader(take(run, sizeof(std::uint32_t))).take_big_endian<std::uint32_t>();
  run.entry = take(run, size);
  run.head = {number_at(run.entry, 0), number_at(run.entry, sizeof(std::uint64_t))};
  return true;
}

std::string_view Sorter::take(Run& run, std::size_t size) const {
  while (run.buffer.size() - run.buffer_offset < size) {
    run.buffer.erase(0, std::exchange(run.buffer_offset, 0));
    const std::size_t held = run.buffer.size();
    run.buffer.resize(held + std::min<std::uint64_t>(run_block_bytes, run.file_end - run.file_offset));
    const ssize_t got =
        pread(file_.get(), &run.buffer[held], run.buffer.size() - held, static_cast<off_t>(run.file_offset));
    if (got <= 0) throw_spill_error(got < 0 ? errno : EIO);
    run.buffer.resize(held + got);
    run.file_offset += got;
  }
  return std::string_view(run.buffer)
      .substr(std::exchange(run.buffer_offset, run.buffer_offset + size), size);
}

}  // namespace tailrace
