#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/buffer.h"

// Writes JSON's scalars in exactly the bytes that Kafka Connect's JsonConverter writes, because a key's bytes
// decide its partition.
namespace tailrace::format {

// `text` is UTF-8, and must not lie in `out`. Characters past U+FFFF become an escaped surrogate pair.
void write_string(Buffer& out, std::string_view text);

// Writes padded base64, in quotes.
void write_base64(Buffer& out, std::string_view bytes);

void write_integer(Buffer& out, std::int64_t value);
void write_unsigned(Buffer& out, std::uint64_t value);

// As Java's toString: the shortest digits that read back the same. NaN and the infinities are strings.
void write_real(Buffer& out, float value);
void write_real(Buffer& out, double value);

// What write_string writes, for fragments that are prepared once.
std::string json_string(std::string_view text);

}  // namespace tailrace::format
