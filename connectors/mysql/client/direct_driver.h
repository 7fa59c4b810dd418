#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include "mysql/client/driver.h"
#include "mysql/codec/snapshot_row_decoder.h"

struct st_mysql_res;  // NOLINT(readability-identifier-naming): libmariadb's name.

namespace tailrace::mysql {

// A connection that uses libmariadb with nothing in between. It serves the binlog, which Connector/C++ cannot
// read, and the rows of tables, where Connector/C++ would copy each cell twice.
class DirectDriver final : public Driver {
 public:
  // `transport` must outlive it. Throws Outage if it cannot connect.
  DirectDriver(const SourceSettings& settings, Transport& transport, const std::stop_token& stop);
  ~DirectDriver() override;

  std::vector<TextRow> query(const std::string& sql) override;

  // Runs a statement whose rows fetch() then gives one by one. The cells last until the next call.
  void start(const std::string& sql);
  std::optional<Cells> fetch();

  // Sends a command of the replication protocol, and does not wait for an answer.
  void send_command(std::uint8_t command, std::string_view arguments);
  // The next packet of the answer, valid until the next call. A packet that was sent in parts comes whole.
  std::string_view read_packet();

 private:
  void throw_if_failed() const;

  Transport& transport_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  std::unique_ptr<st_mysql_res, void (*)(st_mysql_res*)> result_;
  std::vector<std::optional<std::string_view>> cells_;
};

}  // namespace tailrace::mysql
