#include "postgres/position/lsn.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace tailrace::postgres {

std::optional<Lsn> Lsn::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto high = parse_integer<std::uint32_t>(text.substr(0, slash), 16);
  const auto low = parse_integer<std::uint32_t>(text.substr(slash + 1), 16);
  if (!high || !low) return std::nullopt;
  return Lsn{std::uint64_t{*high} << 32U | *low};
}

Lsn Lsn::of(std::string_view text) {
  if (const auto lsn = parse(text)) return *lsn;
  throw Failure(fmt::format("\"{}\" is not a position in PostgreSQL's log", text),
                "give each pipeline a name of its own; a position looks like 16/B374D848");
}

std::string Lsn::text() const {
  return fmt::format("{:X}/{:X}", value >> 32U, value & 0xffffffffU);
}

}  // namespace tailrace::postgres
