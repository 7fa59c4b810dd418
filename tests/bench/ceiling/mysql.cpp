#include <mysql.h>

#include <cstdint>
#include <memory>

#include "ceiling.h"

namespace ceiling {
namespace {

using Session = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// Over TLS where the server offers it, as the tools connect.
Session connect_to_mysql() {
  Session session(mysql_init(nullptr), mysql_close);
  const my_bool yes = 1;
  mysql_options(session.get(), MYSQL_OPT_SSL_ENFORCE, &yes);
  const auto log_in = [&] {
    return mysql_real_connect(session.get(), source("HOST"), source("USER"), source("PASSWORD"),
                              source("DATABASE"), std::stoi(source("PORT")), nullptr, 0) != nullptr;
  };
  if (log_in()) return session;
  session.reset(mysql_init(nullptr));
  const bool connected = log_in();
  expect(connected, mysql_error(session.get()));
  return session;
}

void execute(MYSQL* session, const std::string& sql) {
  const int code = mysql_query(session, sql.c_str());
  expect(code == 0, mysql_error(session));
}

void append_little_endian(std::string& out, std::uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
}

}  // namespace

Clock::duration read_mysql_tables(Arguments tables) {
  const Session session = connect_to_mysql();
  const auto begun = Clock::now();
  for (const std::string& table : tables) {
    execute(session.get(), "SELECT * FROM " + table);
    mysql_free_result(mysql_use_result(session.get()));  // It reads the rows.
    expect(mysql_errno(session.get()) == 0, mysql_error(session.get()));
  }
  return Clock::now() - begun;
}

Clock::duration read_mysql_log(Arguments file_and_offset) {
  const Session session = connect_to_mysql();
  execute(session.get(),
          "SET @source_binlog_checksum = @@binlog_checksum, @master_binlog_checksum = @@binlog_checksum, "
          "@mariadb_slave_capability = 4");
  constexpr int stop_at_end = 1;
  constexpr int server_id = 5401;
  std::string request;
  append_little_endian(request, std::stoull(file_and_offset[1]), 4);
  append_little_endian(request, stop_at_end, 2);
  append_little_endian(request, server_id, 4);
  request += file_and_offset[0];

  const auto begun = Clock::now();
  session->methods->db_command(session.get(), COM_BINLOG_DUMP, request.data(), request.size(), 1, nullptr);
  constexpr unsigned char end_of_log = 0xFE;
  do {
    const unsigned long size = mysql_net_read_packet(session.get());
    expect(size != packet_error, mysql_error(session.get()));
  } while (session->net.read_pos[0] != end_of_log);
  return Clock::now() - begun;
}

}  // namespace ceiling
