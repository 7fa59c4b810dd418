#include "mysql/client/direct_driver.h"

#include <mysql.h>
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

void set_direct_options(MYSQL* handle, bool is_socket) {
  const unsigned protocol = is_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_optionsv(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(handle, MYSQL_DEFAULT_AUTH, Transport::login_plugin());
  mysql_optionsv(handle, MYSQL_OPT_SSL_CA, ca_that_trusts_nobody);
  const my_bool verify = 1;
  mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  mysql_optionsv(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  const unsigned local_files = 0;
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &local_files);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
  // An event of the binlog can be larger than the server's own limit of 1 GiB for a packet.
  const std::size_t packet_bytes_max = std::size_t{1} << 31U;
  mysql_optionsv(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet_bytes_max);
  for (const auto option : {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT})
    mysql_optionsv(handle, option, &unused_timeout_s);
  Transport::control_waits(handle);
}

}  // namespace

DirectDriver::DirectDriver(const SourceSettings& settings, Transport& transport, const std::stop_token& stop)
    : transport_(transport), handle_(mysql_init(nullptr), mysql_close), result_(nullptr, mysql_free_result) {
  if (!handle_) throw std::bad_alloc();
  const bool is_socket = settings.host.starts_with('/');
  set_direct_options(handle_.get(), is_socket);
  const std::string password = settings.password.reveal(stop);
  const Transport::Call call(transport_);
  if (mysql_real_connect(handle_.get(), is_socket ? nullptr : settings.host.c_str(), settings.user.c_str(),
                         password.c_str(), nullptr, settings.port,
                         is_socket ? settings.host.c_str() : nullptr, 0) == nullptr) {
    transport_.throw_if_given_up();
    throw connect_error(settings, mysql_errno(handle_.get()), mysql_error(handle_.get()));
  }
}

DirectDriver::~DirectDriver() {
  // libmariadb would read an unfinished result to its end.
  if (result_) transport_.sever();
}

void DirectDriver::throw_if_failed() const {
  if (mysql_errno(handle_.get()) == 0) return;
  transport_.throw_if_given_up();
  throw ServerError(mysql_errno(handle_.get()), mysql_error(handle_.get()));
}

std::vector<TextRow> DirectDriver::query(const std::string& sql) {
  std::vector<TextRow> rows;
  start(sql);
  while (const std::optional<Cells> cells = fetch()) rows.emplace_back(cells->begin(), cells->end());
  return rows;
}

void DirectDriver::start(const std::string& sql) {
  require(!result_, "a result is read to its end before the next statement");
  const Transport::Call call(transport_);
  if (mysql_real_query(handle_.get(), sql.data(), sql.size()) == 0)
    result_.reset(mysql_use_result(handle_.get()));
  if (!result_) throw_if_failed();
  cells_.resize(mysql_field_count(handle_.get()));
}

std::optional<Cells> DirectDriver::fetch() {
  if (!result_) return std::nullopt;
  const Transport::Call call(transport_);
  char** const row = mysql_fetch_row(result_.get());
  if (row == nullptr) {
    const auto finished = std::move(result_);
    throw_if_failed();
    return std::nullopt;
  }
  const unsigned long* lengths = mysql_fetch_lengths(result_.get());
  for (std::size_t i = 0; i < cells_.size(); ++i)
    cells_[i] = row[i] == nullptr ? std::nullopt : std::optional(std::string_view(row[i], lengths[i]));
  return cells_;
}

// mariadb_rpl_open() cannot ask MySQL for the log by GTIDs, so this sends the command as that function does.
void DirectDriver::send_command(std::uint8_t command, std::string_view arguments) {
  const Transport::Call call(transport_);
  const my_bool skip_answer = 1;
  handle_->methods->db_command(handle_.get(), static_cast<enum_server_command>(command), arguments.data(),
                               arguments.size(), skip_answer, nullptr);
  throw_if_failed();
}

std::string_view DirectDriver::read_packet() {
  const Transport::Call call(transport_);
  const unsigned long size = mysql_net_read_packet(handle_.get());
  if (size == packet_error) {
    throw_if_failed();
    throw Outage("lost the connection to MySQL");
  }
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

}  // namespace tailrace::mysql
