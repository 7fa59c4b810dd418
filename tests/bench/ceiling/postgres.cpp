#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>

#include "ceiling.h"

namespace ceiling {
namespace {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

Connection connect_to_postgres(const std::string& options) {
  const std::string database = std::string("dbname=") + source("DATABASE") + options;
  Connection connection(PQsetdbLogin(source("HOST"), source("PORT"), nullptr, nullptr, database.c_str(),
                                     source("USER"), source("PASSWORD")),
                        PQfinish);
  expect(PQstatus(connection.get()) == CONNECTION_OK, PQerrorMessage(connection.get()));
  return connection;
}

Result execute(PGconn* connection, const std::string& sql) {
  Result result(PQexec(connection, sql.c_str()), PQclear);
  expect(PQresultStatus(result.get()) != PGRES_FATAL_ERROR, PQerrorMessage(connection));
  return result;
}

std::uint64_t big_endian_at(const char* bytes) {
  std::uint64_t value = 0;
  for (const char byte : std::span(bytes, sizeof value))
    value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace

Clock::duration read_postgres_tables(Arguments tables) {
  const Connection connection = connect_to_postgres("");
  const auto begun = Clock::now();
  for (const std::string& table : tables) {
    execute(connection.get(), "COPY " + table + " TO STDOUT");
    for (char* row = nullptr; PQgetCopyData(connection.get(), &row, 0) > 0;) PQfreemem(row);
    const Result end(PQgetResult(connection.get()), PQclear);
    expect(PQresultStatus(end.get()) == PGRES_COMMAND_OK, PQerrorMessage(connection.get()));
  }
  return Clock::now() - begun;
}

Clock::duration read_postgres_log(Arguments slot) {
  const Connection replication = connect_to_postgres(" replication=database");
  PGconn* const connection = replication.get();
  execute(connection, "SET wal_sender_timeout = 0");
  const std::uint64_t end =
      std::stoull(PQgetvalue(execute(connection, "SELECT pg_current_wal_flush_lsn() - '0/0'").get(), 0, 0));
  execute(connection, "START_REPLICATION SLOT " + slot[0] +
                          " LOGICAL 0/0 (proto_version '1', publication_names '" + slot[0] + "')");
  std::optional<Clock::time_point> first;
  Clock::time_point last_commit;
  for (bool at_end = false; !at_end;) {
    char* frame = nullptr;
    int size = PQgetCopyData(connection, &frame, 1);
    if (size == 0 && PQconsumeInput(connection) != 0) size = PQgetCopyData(connection, &frame, 1);
    expect(size >= 0, PQerrorMessage(connection));
    if (size == 0) {
      // Waking for each message would slow the walsender down.
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      continue;
    }
    constexpr int data_header_bytes = 25;
    if (frame[0] == 'w' && !first) first = Clock::now();
    if (frame[0] == 'w' && frame[data_header_bytes] == 'C') last_commit = Clock::now();
    at_end = big_endian_at(frame + 1) >= end;
    PQfreemem(frame);
  }
  expect(first.has_value(), "the log holds no change");
  PQreset(connection);
  execute(connection, "DROP_REPLICATION_SLOT " + slot[0] + " WAIT");
  return last_commit - first.value_or(last_commit);
}

}  // namespace ceiling
