#include "base/sorter.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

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

}  // namespace

void Sorter::add(std::string_view entry) {
  require(!reading_, "nothing is added to a sorter that is being read");
  if (entry.size() > UINT32_MAX) {
    throw Failure("cannot sort a key of more than 4 GiB",
                  "give the table a shorter key, or list it under tables.exclude");
  }
  if (bytes_.size() + entry.size() + slots_.size() * sizeof(Slot) > memory_bytes_ && !slots_.empty()) spill();
  std::uint64_t prefix = 0;
  for (std::size_t i = 0; i < sizeof prefix; ++i) {
    prefix = prefix << 8U | (i < entry.size() ? static_cast<unsigned char>(entry[i]) : 0U);
  }
  slots_.push_back(
      {prefix, static_cast<std::uint32_t>(bytes_.size()), static_cast<std::uint32_t>(entry.size())});
  bytes_ += entry;
  ++size_;
}

void Sorter::sort_slots() {
  std::ranges::sort(slots_, [this](const Slot& a, const Slot& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : entry_of(a) < entry_of(b);
  });
}

void Sorter::spill() {
  if (!file_.is_open()) file_ = open_nameless_file();
  sort_slots();
  const std::uint64_t start = file_size_;
  std::string block;
  for (const Slot& slot : slots_) {
    append_sortable(block, slot.size);
    block += entry_of(slot);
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
  std::ranges::make_heap(heap_, std::greater(), &Run::entry);
}

std::optional<std::string_view> Sorter::next() {
  if (!reading_) begin_reading();
  if (next_slot_ < slots_.size()) return entry_of(slots_[next_slot_++]);
  if (current_ != nullptr && advance(*current_)) {
    heap_.push_back(current_);
    std::ranges::push_heap(heap_, std::greater(), &Run::entry);
  }
  current_ = nullptr;
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, std::greater(), &Run::entry);
  current_ = heap_.back();
  heap_.pop_back();
  return current_->entry;
}

bool Sorter::advance(Run& run) const {
  if (run.file_offset == run.file_end && run.buffer_offset == run.buffer.size()) return false;
  const auto size = ByteReader(take(run, sizeof(std::uint32_t))).take_big_endian<std::uint32_t>();
  run.entry = take(run, size);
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
