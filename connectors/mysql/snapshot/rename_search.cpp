#include "mysql/snapshot/rename_search.h"

#include "base/text.h"
#include "mysql/log/event_stream.h"
#include "mysql/log/socket_dump.h"
#include "mysql/protocol/statement.h"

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
  const LogPosition from{.place = from_};
  EventStream stream(std::make_unique<SocketDump>(connection, from, 0, stop), from);
  for (std::string scratch; !stream.ended() && (stream.is_seeking() || stream.place().is_before(end));
       check_stop(stop)) {
    const Event* event = stream.next(Clock::now() + wait_slice);
    if (!event || event->role() != EventRole::statement) continue;
    for (const Alteration& alteration : classify_statement(parse_query(*event, scratch)).alterations) {
      if (alteration.new_name != alteration.table) renamed_.insert(in_lower_case(alteration.new_name));
    }
  }
  from_ = end;
}

}  // namespace tailrace::mysql
