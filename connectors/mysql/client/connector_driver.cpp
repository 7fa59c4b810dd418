#include <cppconn/connection.h>
#include <cppconn/driver.h>
#include <cppconn/exception.h>
#include <cppconn/resultset.h>
#include <cppconn/resultset_metadata.h>
#include <cppconn/statement.h>
#include <fmt/core.h>
#include <future>
#include <map>
#include <thread>
#include "mysql/client/driver.h"
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

std::string url_of(const SourceSettings& settings) {
  if (settings.host.starts_with('/')) return "unix://" + settings.host;
  const bool is_ipv6 = settings.host.find(':') != std::string::npos;
  return fmt::format("tcp://{}:{}", is_ipv6 ? '[' + settings.host + ']' : settings.host, settings.port);
}

sql::ConnectOptionsMap connector_options(const SourceSettings& settings, const std::stop_token& stop) {
  sql::ConnectOptionsMap options;
  options["hostName"] = sql::SQLString(url_of(settings));
  options["userName"] = sql::SQLString(settings.user);
  options["password"] = sql::SQLString(settings.password.reveal(stop));
  options["defaultAuth"] = sql::SQLString(Transport::login_plugin());
  options["sslCA"] = sql::SQLString(ca_that_trusts_nobody);
  options["sslVerify"] = true;
  options["OPT_CHARSET_NAME"] = sql::SQLString("utf8mb4");
  options["OPT_LOCAL_INFILE"] = 0;
  options["OPT_CONNECT_ATTR_ADD"] = std::map<sql::SQLString, sql::SQLString>{{"program_name", "tailrace"}};
  // This ends a thread that connect_on_thread() has given up on.
  options["OPT_CONNECT_TIMEOUT"] = static_cast<int>(SilenceLimits(settings).silence.count()) + 2;
  options["OPT_READ_TIMEOUT"] = unused_timeout_s;
  options["OPT_WRITE_TIMEOUT"] = unused_timeout_s;
  return options;
}

// Until the login begins, the transport has no control over Connector/C++'s waits. So another thread
// connects, and this one leaves it behind on a stop, or if the server's greeting does not come in time.
std::unique_ptr<sql::Connection> connect_on_thread(const SourceSettings& settings,
                                                   const std::shared_ptr<Transport>& transport,
                                                   const std::stop_token& stop) {
  static sql::Driver* const library = get_driver_instance();
  std::packaged_task task([transport, options = connector_options(settings, stop)]() mutable {
    const Transport::Call call(*transport);
    return std::unique_ptr<sql::Connection>(library->connect(options));
  });
  auto connection = task.get_future();
  std::jthread thread(std::move(task));
  try {
    SilenceWatch greeting(transport->peer(), SilenceLimits(settings).silence);
    while (connection.wait_for(wait_slice) != std::future_status::ready && !transport->has_begun_login()) {
      check_stop(stop);
      greeting.check();
    }
  } catch (...) {
    thread.detach();
    throw;
  }
  thread.join();
  return connection.get();
}

class ConnectorDriver final : public Driver {
 public:
  ConnectorDriver(std::shared_ptr<Transport> transport, std::unique_ptr<sql::Connection> connection)
      : transport_(std::move(transport)),
        connection_(std::move(connection)),
        statement_(connection_->createStatement()) {
    // This kind of result is read whole. With the other, Connector/C++ takes an error amid the rows for their
    // end.
    statement_->setResultSetType(sql::ResultSet::TYPE_SCROLL_INSENSITIVE);
  }

  std::vector<TextRow> query(const std::string& sql) override {
    const Transport::Call call(*transport_);
    try {
      return statement_->execute(sql) ? read_result() : std::vector<TextRow>();
    } catch (const sql::SQLException& error) {
      transport_->throw_if_given_up();
      throw ServerError(error.getErrorCode(), error.what());
    }
  }

 private:
  std::vector<TextRow> read_result() {
    const std::unique_ptr<sql::ResultSet> result(statement_->getResultSet());
    const unsigned width = result->getMetaData()->getColumnCount();
    std::vector<TextRow> rows;
    while (result->next()) {
      TextRow& row = rows.emplace_back(width);
      for (unsigned i = 0; i < width; ++i) {
        if (!result->isNull(i + 1)) row[i] = result->getString(i + 1).asStdString();
      }
    }
    return rows;
  }

  std::shared_ptr<Transport> transport_;
  std::unique_ptr<sql::Connection> connection_;
  std::unique_ptr<sql::Statement> statement_;
};

}  // namespace

std::unique_ptr<Driver> open_connector_driver(const SourceSettings& settings,
                                              const std::shared_ptr<Transport>& transport,
                                              const std::stop_token& stop) {
  try {
    return std::make_unique<ConnectorDriver>(transport, connect_on_thread(settings, transport, stop));
  } catch (const sql::SQLException& error) {
    transport->throw_if_given_up();
    throw connect_error(settings, error.getErrorCode(), error.what());
  }
}

}  // namespace tailrace::mysql
