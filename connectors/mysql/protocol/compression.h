#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include "model/buffer.h"

struct ZSTD_DCtx_s;

namespace tailrace::mysql {

// No server logs a larger event.
inline constexpr std::size_t event_bytes_max = std::size_t{1} << 31U;

enum class Deflated : std::uint8_t { with_frame, bare };

// Inflates `input`, which claims to hold `size` bytes, into the memory that `allocate` returns. For more than
// 1 MiB, the input is first checked to really hold that much, so that a false size cannot exhaust memory.
// Throws Malformed.
std::string_view inflate_exactly(std::string_view input, Deflated form, std::size_t size,
                                 const std::function<char*()>& allocate);

// Inflates the compressed tail of one of MariaDB's events into `out`. Throws Malformed.
std::string_view inflate_event_part(std::string_view bytes, std::string& out);

// Unpacks the events of one of MySQL's compressed transactions, with only one in memory at a time. Throws
// Malformed.
class PayloadReader {
 public:
  // `body` is that of a Transaction_payload event, and must stay valid until next() has returned nothing.
  void open(std::string_view body);

  // Returns the next event, which has no checksum, or nothing at the end. It is valid until the next call.
  std::optional<std::string_view> next();

 private:
  struct Free {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  // Appends to event_ until it has `size` bytes or the payload ends.
  void fill(std::size_t size);

  std::unique_ptr<ZSTD_DCtx_s, Free> context_;
  std::string_view input_;
  bool compressed_ = false;
  bool frame_open_ = false;
  Buffer event_;
};

}  // namespace tailrace::mysql
