#include "mysql/log/live_server.h"

#include <fmt/core.h>
#include <algorithm>
#include <random>
#include "base/text.h"
#include "mysql/catalog/tables.h"
#include "mysql/client/sql.h"
#include "mysql/log/socket_dump.h"

namespace tailrace::mysql {

std::unique_ptr<Dump> LiveServer::follow(const LogPosition& from) {
  // The server disconnects any other reader with the same id. People give their replicas low ids, so the
  // random one comes from the upper half.
  std::random_device random;
  const std::uint32_t id =
      server_id_.value_or(std::uniform_int_distribution<std::uint32_t>(1U << 31U, 0xfffffffe)(random));
  return std::make_unique<SocketDump>(catalog_, from, id, stop_);
}

std::unique_ptr<Dump> LiveServer::read_again(const FilePlace& from) {
  return std::make_unique<SocketDump>(catalog_, LogPosition{.place = from}, 0, stop_);
}

std::string LiveServer::normal_name(std::string name) {
  if (!server_.folds_case()) return name;
  if (std::ranges::all_of(name, [](char c) { return static_cast<std::uint8_t>(c) < 0x80; })) {
    return lower_case(name);
  }
  return catalog_.query_cell(fmt::format("SELECT LOWER({} COLLATE utf8mb4_general_ci)", sql_text(name)))
      .value_or(name);
}

std::optional<CatalogTable> LiveServer::table(const TableName& name) {
  return load_table(catalog_, name, TrySelect::on_suspicion);
}

ForeignKeys LiveServer::foreign_keys(const TableName& name) {
  return load_foreign_keys(catalog_, name);
}

ColumnNames LiveServer::column_names(const TableName& name) {
  return load_column_names(catalog_, name);
}

bool LiveServer::denies(const TableName& name) {
  return is_denied(catalog_, name);
}

bool LiveServer::denies_column(const TableName& name, const std::string& column) {
  return is_denied(catalog_, name, column);
}

}  // namespace tailrace::mysql
