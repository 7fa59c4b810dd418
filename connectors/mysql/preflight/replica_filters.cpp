#include "mysql/preflight/replica_filters.h"

#include <fnmatch.h>
#include <algorithm>
#include <span>
#include "base/text.h"
#include "mysql/client/errors.h"
#include "mysql/preflight/standbys.h"

namespace tailrace::mysql {
namespace {

std::string glob_of_like(std::string_view pattern) {
  std::string glob;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%' || pattern[i] == '_') {
      glob += pattern[i] == '%' ? '*' : '?';
      continue;
    }
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    glob += '\\';
    glob += pattern[i];
  }
  return glob;
}

// The six cells are in the order of the struct's fields.
ReplicaFilters filters_in(std::span<const std::optional<std::string>> cells) {
  return {listed_names(cells[0]), listed_names(cells[1]), listed_names(cells[2]),
          listed_names(cells[3]), listed_names(cells[4]), listed_names(cells[5])};
}

}  // namespace

bool ReplicaFilters::passes(const TableName& table, const Server& server) const {
  const auto lists = [&](const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::any_of(names, [&](const std::string& each) {
      return (server.folds_case() ? lower_case(each) : each) == name;
    });
  };
  const std::string name = table.dotted();
  const int flags = server.folds_case() || server.flavor == Flavor::mariadb ? FNM_CASEFOLD : 0;
  const auto matches = [&](const std::string& pattern) {
    return ::fnmatch(glob_of_like(pattern).c_str(), name.c_str(), flags) == 0;
  };
  if (do_databases.empty() ? lists(ignore_databases, table.schema) : !lists(do_databases, table.schema))
    return false;
  if (lists(do_tables, name)) return true;
  if (lists(ignore_tables, name)) return false;
  if (std::ranges::any_of(wild_do_tables, matches)) return true;
  return std::ranges::none_of(wild_ignore_tables, matches) && do_tables.empty() && wild_do_tables.empty();
}

std::vector<ReplicaFilters> load_replica_filters(Connection& connection, const Server& server) {
  if (server.variable("read_only") == "OFF" && !is_applying(connection)) return {};
  const bool mariadb = server.flavor == Flavor::mariadb;
  const std::size_t first_cell = mariadb ? 14 : 12;
  std::vector<ReplicaFilters> channels;
  try {
    for (const TextRow& row : load_replica_status(connection)) {
      if (row.size() >= first_cell + 6) channels.push_back(filters_in(std::span(row).subspan(first_cell)));
    }
  } catch (const ServerError& error) {
    if (!error.is_denial()) throw;
    if (!mariadb) return {};
    // Any account may see the filters of MariaDB's default channel.
    channels.push_back(filters_in(connection
                                      .query("SELECT @@replicate_do_db, @@replicate_ignore_db, "
                                             "@@replicate_do_table, @@replicate_ignore_table, "
                                             "@@replicate_wild_do_table, @@replicate_wild_ignore_table")
                                      .at(0)));
  }
  return channels;
}

}  // namespace tailrace::mysql
