#include "mysql/snapshot/key_cuts.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/text.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

constexpr std::uint64_t range_rows_min = 10'000;
constexpr std::uint64_t hop_rows_max = 100'000;

// Returns the key of the row that comes `skipped` rows after the first that meets `condition`.
std::optional<KeyCursor> key_at(Connection& connection, const KeyedTable& table, const std::string& condition,
                                std::uint64_t skipped) {
  const std::vector<TextRow> rows =
      connection.query(fmt::format("SELECT {} {} LIMIT 1 OFFSET {}", table.decoder().key_select_list(),
                                   table.ordered_rows(condition), skipped));
  if (rows.empty()) return std::nullopt;
  const std::vector<std::optional<std::string_view>> cells(rows.front().begin(), rows.front().end());
  return table.decoder().cursor_of_key(cells);
}

// This works for any key, but walks the whole index.
std::vector<KeyCursor> cuts_by_counting(Connection& connection, const KeyedTable& table, std::size_t ranges) {
  std::vector<KeyCursor> cuts;
  KeyCursor reached;
  while (cuts.size() + 1 < ranges) {
    for (std::uint64_t left = table.catalog().rows_estimated / ranges; left > 0;) {
      const std::uint64_t hop = std::min(left, hop_rows_max);
      auto key = key_at(connection, table, table.range_condition({.after = reached}), hop - 1);
      if (!key) return cuts;
      reached = std::move(*key);
      left -= hop;
    }
    cuts.push_back(reached);
  }
  return cuts;
}

// Takes even steps from the least value to the greatest. That works only for a key whose first column is an
// integer with few gaps. For other keys it returns no cuts.
std::vector<KeyCursor> cuts_by_arithmetic(Connection& connection, const KeyedTable& table,
                                          std::size_t ranges) {
  constexpr std::uint64_t values_per_row_max = 16;
  const auto& columns = table.catalog().columns;
  const CatalogColumn& first = *std::ranges::find(columns, table.key().columns.front(), &CatalogColumn::name);
  const bool is_integer = first.data_type.ends_with("int") && !first.data_type.ends_with("point");
  if (!is_integer || table.key().descending.front()) return {};

  const std::string column = sql_name(first.name);
  const TextRow ends =
      connection
          .query(fmt::format("SELECT MIN({0}), MAX({0}) FROM {1}", column, sql_name(table.catalog().name)))
          .at(0);
  const auto least = parse_integer<std::int64_t>(ends.at(0).value_or(""));
  const auto greatest = parse_integer<std::int64_t>(ends.at(1).value_or(""));
  if (!least || !greatest) return {};
  const std::uint64_t span = static_cast<std::uint64_t>(*greatest) - static_cast<std::uint64_t>(*least);
  if (span / values_per_row_max > table.catalog().rows_estimated || span < ranges * range_rows_min / 10)
    return {};

  std::vector<KeyCursor> cuts;
  for (std::size_t i = 1; i < ranges; ++i) {
    std::string condition =
        fmt::format("{} >= {}", column, *least + static_cast<std::int64_t>(span / ranges * i));
    if (!cuts.empty()) condition += " AND " + table.range_condition({.after = cuts.back()});
    if (auto key = key_at(connection, table, condition, 0)) cuts.push_back(std::move(*key));
  }
  return cuts;
}

}  // namespace

std::vector<KeyCursor> find_key_cuts(Connection& connection, const KeyedTable& table,
                                     std::size_t ranges_max) {
  const std::size_t ranges = std::min(ranges_max, table.catalog().rows_estimated / range_rows_min);
  // With no index in key order, every range would cost a pass over the whole table.
  if (ranges < 2 || !table.key().ordered) return {};
  std::vector<KeyCursor> cuts = cuts_by_arithmetic(connection, table, ranges);
  return cuts.empty() ? cuts_by_counting(connection, table, ranges) : cuts;
}

}  // namespace tailrace::mysql
