#include "mysql/log/event_stream.h"

#include <libdeflate.h>
#include "base/byte_reader.h"

namespace tailrace::mysql {

const Event* EventStream::next(Clock::time_point deadline) {
  if (const Event* inner = next_in_payload()) return inner;
  const auto bytes = dump_->next(deadline);
  if (!bytes) return nullptr;
  const bool was_seeking = is_seeking();
  unwrap(*bytes);
  locate();
  if (place_.offset > FilePlace::offset_max) throw Malformed("an event lies past the end of any file");
  if (event_.type == EventType::transaction_payload && !was_seeking) {
    payload_.open(event_.body);
    event_.type = EventType::ignorable;
  }
  if (was_seeking) event_.type = EventType::ignorable;
  return &event_;
}

const Event* EventStream::next_in_payload() {
  const auto bytes = payload_.next();
  if (!bytes) return nullptr;
  const std::uint64_t payload_offset = event_.offset;
  event_ = parse_event(*bytes);
  event_.offset = payload_offset;
  event_.year_has_sign = year_has_sign_;
  return &event_;
}

void EventStream::unwrap(std::string_view bytes) {
  constexpr std::size_t checksum_bytes = 4;
  event_ = parse_event(bytes);
  if (event_.size != bytes.size()) throw Malformed("an event is not as long as it says");
  // A format description ends with one byte for its file's kind of checksum, and four for a checksum.
  if (event_.type == EventType::format_description) {
    if (event_.body.size() <= checksum_bytes) throw Malformed("a format description is too short");
    checksummed_ = bytes[bytes.size() - checksum_bytes - 1] != 0;
    year_has_sign_ = gives_year_a_sign(event_.body);
  }
  event_.year_has_sign = year_has_sign_;
  if (!checksummed_) return;
  if (event_.body.size() < checksum_bytes) throw Malformed("an event has no room for its checksum");
  event_.body.remove_suffix(checksum_bytes);
  // Unlike zlib, libdeflate uses the processor's instructions for this where it has them.
  const std::size_t covered = bytes.size() - checksum_bytes;
  if (::libdeflate_crc32(0, bytes.data(), covered) !=
      ByteReader(bytes.substr(covered)).take_little_endian<std::uint32_t>()) {
    throw Malformed("an event's checksum is wrong");
  }
}

void EventStream::locate() {
  event_.offset = place_.offset;
  if (event_.type == EventType::rotate) {
    place_ = parse_rotate(event_.body);
    file_begun_s_ = 0;
    return;
  }
  if (event_.type == EventType::format_description) {
    file_begun_s_ = event_.time_s;
    // The server also sends it when reading begins in the middle of a file, and then it takes no space.
    if (place_.offset == first_event_offset) place_.offset += event_.size;
    return;
  }
  // A header holds only the low 32 bits of its offset, and the server leaves some events out. So the offset
  // moves by the smallest step that gives those bits.
  const std::uint32_t step = event_.end_offset_low - static_cast<std::uint32_t>(place_.offset);
  if (event_.type == EventType::heartbeat) {
    if (event_.body == place_.file && step < 1U << 31U) place_.offset += step;
    return;
  }
  if (event_.type == EventType::heartbeat_v2 || event_.type == EventType::start_encryption) return;
  if (event_.end_offset_low != 0) {
    place_.offset += step;
  } else if (!event_.is_artificial()) {
    place_.offset += event_.size;
  }
  // Under GTIDs the server skips the transactions that were read before, which can be more than 4 GiB.
  while (by_gtids_ && event_.role() == EventRole::group_start && place_.file == from_.file &&
         place_.offset + (1U << 31U) < from_.offset) {
    place_.offset += std::uint64_t{1} << 32U;
  }
  event_.offset = place_.offset - event_.size;
}

}  // namespace tailrace::mysql
