#include "nats/sink/batch_copy.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/owned.h"

namespace tailrace::nats {
namespace {

constexpr std::uint8_t batch_copy_version = 1;
constexpr std::size_t copy_step_bytes = std::size_t{64} << 10U;

std::string decompress_copy(std::string_view frame) {
  // A batch is far smaller, unless it is one record, and no server takes a message of half this size.
  constexpr std::size_t plain_bytes_max = std::size_t{256} << 20U;
  const Owned<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc();
  std::string plain;
  ZSTD_inBuffer in{frame.data(), frame.size(), 0};
  while (plain.size() < plain_bytes_max) {
    const std::size_t start = plain.size();
    plain.resize(start + copy_step_bytes);
    ZSTD_outBuffer out{plain.data(), plain.size(), start};
    const std::size_t status = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(status) != 0) break;
    plain.resize(out.pos);
    if (status == 0) return plain;
    if (in.pos == in.size && out.pos < out.size) break;
  }
  throw Malformed("it is no whole frame");
}

}  // namespace

void BatchCopier::Free::operator()(ZSTD_CCtx* context) const {
  ZSTD_freeCCtx(context);
}

BatchCopier::BatchCopier() : context_(ZSTD_createCCtx()) {
  if (!context_) throw std::bad_alloc();
  // A copy lasts only as long as its commit, so speed counts for more than size.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, -5);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

void BatchCopier::add(std::string_view subject, std::string_view headers, std::string_view data) {
  for (const std::string_view part : {subject, headers, data}) add_part(part);
  if (plain_.size() >= copy_step_bytes) compress(false);
}

std::string BatchCopier::finish(std::string_view checkpoint) {
  add_part(checkpoint);
  compress(true);
  return std::exchange(copy_, {});
}

void BatchCopier::add_part(std::string_view part) {
  for (unsigned shift = 0; shift < 32; shift += 8) plain_ += static_cast<char>(part.size() >> shift);
  plain_ += part;
}

void BatchCopier::compress(bool is_end) {
  if (copy_.empty()) copy_ += static_cast<char>(batch_copy_version);
  ZSTD_inBuffer in{plain_.data(), plain_.size(), 0};
  for (bool has_more = true; has_more;) {
    const std::size_t start = copy_.size();
    copy_.resize(start + std::min(ZSTD_compressBound(plain_.size()), copy_step_bytes));
    ZSTD_outBuffer out{copy_.data(), copy_.size(), start};
    const std::size_t left =
        ZSTD_compressStream2(context_.get(), &out, &in, is_end ? ZSTD_e_end : ZSTD_e_continue);
    require(ZSTD_isError(left) == 0, "zstd compresses any bytes");
    copy_.resize(out.pos);
    has_more = is_end ? left > 0 : in.pos < in.size;
  }
  plain_.clear();
  if (plain_.capacity() > 4 * copy_step_bytes) plain_.shrink_to_fit();
}

std::optional<BatchCopy> decode_batch_copy(std::string_view bytes) {
  try {
    ByteReader whole(bytes);
    if (const unsigned version = whole.take_byte(); version > batch_copy_version) {
      throw Failure(fmt::format("NATS holds the copy of a batch in version {}, and this release reads up to "
                                "version {}",
                                version, batch_copy_version),
                    "run the newer release of tailrace that wrote it");
    }
    const std::string plain = decompress_copy(whole.rest());
    ByteReader parts(plain);
    const auto next = [&] { return std::string(parts.take(parts.take_little_endian<std::uint32_t>())); };
    for (BatchCopy copy;;) {
      std::string first = next();
      if (parts.at_end()) {
        copy.checkpoint = std::move(first);
        return copy;
      }
      BatchCopy::Entry& entry = copy.entries.emplace_back();
      entry.subject = std::move(first);
      entry.headers = next();
      entry.data = next();
      if (std::ranges::count(entry.headers, '\0') % 2 != 0 ||
          !(entry.headers.empty() || entry.headers.ends_with('\0')))
        return std::nullopt;
    }
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace tailrace::nats
