#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "state/state.h"

namespace tailrace::postgres {

// A byte position in the write-ahead log.
struct Lsn {
  std::uint64_t value = 0;

  // Parses text such as "16/B374D848".
  static std::optional<Lsn> parse(std::string_view text);
  // Parses text from the server or from the stored state, and throws Failure if it is not an LSN.
  static Lsn of(std::string_view text);

  std::string text() const;
  Position position() const { return {text()}; }

  auto operator<=>(const Lsn&) const = default;
};

}  // namespace tailrace::postgres
