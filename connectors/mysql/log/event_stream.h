#pragma once

#include <memory>
#include "mysql/log/log_server.h"
#include "mysql/protocol/compression.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// Gives a dump's events. It verifies and removes their checksums, works out their 64-bit offsets, and unpacks
// compressed transactions. Throws Malformed.
class EventStream {
 public:
  // `from` is what the dump was asked for.
  EventStream(std::unique_ptr<Dump> dump, const LogPosition& from)
      : dump_(std::move(dump)), from_(from.place), by_gtids_(from.has_gtids()) {}

  // Valid until the next call. Null if none came by the deadline, or the dump has ended.
  const Event* next(Clock::time_point deadline);
  bool ended() const { return dump_->ended(); }
  void wake() { dump_->wake(); }

  // The place just after the last event.
  const FilePlace& place() const { return place_; }
  // When that file was begun, or 0 if the server has not said yet.
  std::uint32_t file_begun_s() const { return file_begun_s_; }
  // Whether it is still skipping events before the offset that was asked for. A request can name only 32 bits
  // of an offset, so the server may have to begin at the start of the file.
  bool is_seeking() const { return !by_gtids_ && (place_.file.empty() || place_.is_before(from_)); }

 private:
  void unwrap(std::string_view bytes);
  void locate();
  const Event* next_in_payload();

  std::unique_ptr<Dump> dump_;
  FilePlace from_;
  bool by_gtids_;
  FilePlace place_;
  std::uint32_t file_begun_s_ = 0;
  bool checksummed_ = true;
  bool year_has_sign_ = true;
  PayloadReader payload_;
  Event event_;
};

}  // namespace tailrace::mysql
