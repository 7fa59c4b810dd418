#include "mysql/protocol/compression.h"

#include <zlib.h>
#include <zstd.h>
#include <algorithm>
#include <new>
#include <span>
#include "base/byte_reader.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {
namespace {

// Memory is allocated in steps of this size as the data arrives, since the size in a header may be false.
constexpr std::size_t inflation_step_bytes = std::size_t{1} << 20U;

// Whether `input` inflates to exactly `size` bytes. If `room` is smaller than that, it is overwritten
// repeatedly.
bool inflates_to(std::string_view input, Deflated form, std::size_t size, std::span<char> room) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<uInt>(input.size());
  if (inflateInit2(&stream, form == Deflated::bare ? -MAX_WBITS : MAX_WBITS) != Z_OK) throw std::bad_alloc();
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = static_cast<uInt>(std::min(room.size(), size - stream.total_out));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == size;
}

}  // namespace

std::string_view inflate_exactly(std::string_view input, Deflated form, std::size_t size,
                                 const std::function<char*()>& allocate) {
  constexpr std::size_t deflate_ratio_max = 1032;
  if (size > event_bytes_max || size > input.size() * deflate_ratio_max)
    throw Malformed("compressed bytes claim a wrong size");
  const auto inflate_into = [&](std::span<char> room) {
    if (!inflates_to(input, form, size, room)) throw Malformed("compressed bytes are damaged");
  };
  if (size > inflation_step_bytes) {
    std::string trial(inflation_step_bytes, '\0');
    inflate_into(trial);
  }
  char* const content = allocate();
  inflate_into({content, size});
  return {content, size};
}

std::string_view inflate_event_part(std::string_view bytes, std::string& out) {
  ByteReader reader(bytes);
  const std::uint8_t header = reader.take_byte();
  if ((header & 0xf0U) != 0x80U) throw Malformed("an event is compressed by an unknown method");
  const std::size_t size = reader.take_big_endian(header & 7U);
  return inflate_exactly(reader.rest(), Deflated::with_frame, size, [&] {
    out.resize(size);
    return out.data();
  });
}

void PayloadReader::Free::operator()(ZSTD_DCtx* context) const {
  ZSTD_freeDCtx(context);
}

void PayloadReader::open(std::string_view body) {
  constexpr std::uint64_t method_field = 2;
  constexpr std::uint64_t zstd = 0;
  constexpr std::uint64_t uncompressed = 255;
  ByteReader reader(body);
  std::uint64_t method = uncompressed;
  while (const std::uint64_t field = reader.take_packed_integer()) {
    ByteReader value(reader.take(reader.take_packed_integer()));
    if (field == method_field) method = value.take_packed_integer();
  }
  if (method != zstd && method != uncompressed)
    throw Malformed("a transaction is compressed by an unknown method");
  input_ = reader.rest();
  compressed_ = method == zstd;
  frame_open_ = false;
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
}

std::optional<std::string_view> PayloadReader::next() {
  if (input_.empty() && !frame_open_) return std::nullopt;
  event_.clear();
  fill(event_header_bytes);
  if (event_.size() == 0) return std::nullopt;
  const std::size_t size = parse_event(event_.view()).size;
  if (size < event_header_bytes || size > event_bytes_max) throw Malformed("an event has an impossible size");
  fill(size);
  if (event_.size() < size) throw Malformed("a compressed transaction ends inside an event");
  return event_.view();
}

void PayloadReader::fill(std::size_t size) {
  if (!compressed_) {
    const std::string_view part = input_.substr(0, size - event_.size());
    event_.append(part);
    input_.remove_prefix(part.size());
    return;
  }
  while (event_.size() < size && (!input_.empty() || frame_open_)) {
    const std::size_t room = std::min(size - event_.size(), inflation_step_bytes);
    char* const start = event_.reserve(room);
    ZSTD_outBuffer out{start, room, 0};
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) throw Malformed("a compressed transaction is damaged");
    input_.remove_prefix(in.pos);
    event_.end_at(start + out.pos);
    frame_open_ = status != 0 && (in.pos > 0 || out.pos > 0);
  }
}

}  // namespace tailrace::mysql
