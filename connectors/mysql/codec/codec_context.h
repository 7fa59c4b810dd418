#pragma once

#include <atomic>
#include <cstdint>

#include "mysql/codec/charsets.h"

namespace tailrace::mysql {

// What the row decoders of one server share.
struct CodecContext {
  Flavor flavor;
  Charsets& charsets;                      // Used only while a decoder is constructed.
  std::atomic<std::uint64_t>& zero_dates;  // Counts the replaced zero dates. Outlives the decoders.
};

}  // namespace tailrace::mysql
