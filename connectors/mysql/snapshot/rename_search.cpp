#include "mysql/snapshot/rename_search.h"

#include "base/text.h"
#include "mysql/log/alteration_scan.h"

namespace tailrace::mysql {
namespace {

TableName in_lower_case(const TableName& name) {
  return {lower_case(name.schema), lower_case(name.table)};
}

}  // namespace

RenameSearch::RenameSearch(Connection& connection, Server server) : server_(std::move(server)) {
  recent_time_ = connection.query_cell("SELECT NOW() - INTERVAL 1 SECOND").value_or("");
  // MariaDB gives a table a new creation time when it is renamed.
  if (server_.flavor == Flavor::mariadb) return;
  for (const TextRow& row : connection.query(
           "SELECT CREATE_TIME FROM information_schema.TABLES GROUP BY CREATE_TIME HAVING COUNT(*) > 1"))
    shared_times_.insert(row.at(0).value_or(""));
}

bool RenameSearch::finds(const CatalogTable& table, Connection& connection, const std::stop_token& stop) {
  if (table.created < recent_time_ && !shared_times_.contains(table.created)) return false;
  if (checked_.insert(table.name).second) search(connection, stop);
  return renamed_.contains(in_lower_case(table.name));
}

void RenameSearch::search(Connection& connection, const std::stop_token& stop) {
  const FilePlace end = load_log_status(connection, server_).end.place;
  if (!from_.is_before(end)) return;
  const auto goes_on = [&](const FilePlace& place) { return place.is_before(end); };
  const auto take = [&](const Alteration& alteration) {
    if (alteration.new_name != alteration.table) renamed_.insert(in_lower_case(alteration.new_name));
  };
  scan_alterations(connection, {.place = from_}, goes_on, take, stop);
  from_ = end;
}

}  // namespace tailrace::mysql
