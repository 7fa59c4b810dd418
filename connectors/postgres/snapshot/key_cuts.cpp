#include "postgres/snapshot/key_cuts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {

std::vector<KeyCursor> find_key_cuts(Connection& connection, const CapturedTable& table,
                                     const TableSize& size, std::size_t ranges) {
  constexpr double sampled_bytes_per_range = 128 << 10;
  const std::string from =
      sample_clause(connection, table.catalog, size, sampled_bytes_per_range * static_cast<double>(ranges));
  const Result sample =
      connection.query(fmt::format("SELECT {0} {1} ORDER BY {0}", sql::names(table.key.columns), from));
  if (sample.size() < ranges) return {};
  std::vector<KeyCursor> cuts;
  for (std::size_t i = 1; i < ranges; ++i) {
    KeyCursor cut;
    for (int column = 0; column < std::ssize(table.key.columns); ++column) {
      cut.push_back(sample.at(sample.size() * i / ranges).text(column));
    }
    if (std::ranges::all_of(cut, is_utf8)) cuts.push_back(std::move(cut));
  }
  return cuts;
}

}  // namespace tailrace::postgres
