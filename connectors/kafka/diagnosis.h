#pragma once

#include <librdkafka/rdkafka.h>

#include <string>
#include <string_view>

#include "kafka/login.h"

// librdkafka tells why a connection failed only in words. These put them plainly, and hide any secret.
namespace tailrace::kafka {

struct Diagnosis {
  std::string cause;
  std::string fix;       // Empty if nothing points to a setting.
  bool certain = false;  // Waiting will not help this client.
};

// `text` is a FAIL line of the log. `certificate_error` is OpenSSL's verdict on the last broker's chain.
Diagnosis diagnose_connection(std::string_view text, int certificate_error, const Login& login,
                              int library_version = rd_kafka_version());

// For the reason why rd_kafka_new() failed. Throws Outage for a file, which may be half way through a
// rotation, and UsageError for the rest.
[[noreturn]] void throw_set_up_error(std::string_view text, const Login& login);

}  // namespace tailrace::kafka
