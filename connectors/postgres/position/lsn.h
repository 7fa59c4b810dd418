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

  // From "16/B374D848".
  static std::optional<Lsn> parse(std::string_view text);
  // The same, for text from the server or the stored state. Throws Failure.
  static Lsn of(std::string_view text);

  std::string text() const;
  Position position() const { return {text()}; }

  auto operator<=>(const Lsn&) const = default;
};

}  // namespace tailrace::postgres
