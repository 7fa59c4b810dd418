#pragma once

#include <string_view>

#include "model/arena.h"

// Stored values that only MariaDB has. Results point into `bytes` or `arena`. All throw Malformed.
namespace tailrace::mysql {

// These return the text that the server prints. The log leaves out the zeros at the end of `bytes`.
std::string_view uuid_text(std::string_view bytes, Arena& arena);
std::string_view inet4_text(std::string_view bytes, Arena& arena);
std::string_view inet6_text(std::string_view bytes, Arena& arena);

// The content of a COMPRESSED column.
std::string_view uncompressed_column(std::string_view bytes, Arena& arena);

}  // namespace tailrace::mysql
