#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "kafka/auth/login.h"

// Turns a failed connection into a cause and a fix for the operator, with no secret in them.
namespace tailrace::kafka {

struct Diagnosis {
  std::string cause;
  std::string fix;          // Empty if nothing points to a setting.
  bool is_refusal = false;  // One side refused the other's credentials, so waiting will not help this client.
};

// For an error event of librdkafka's. `certificate_error` is OpenSSL's code for the last chain that it
// refused, or 0.
Diagnosis diagnose_error(rd_kafka_resp_err_t code, std::string_view text, int certificate_error,
                         const Login& login);

// A broker hangs up on a client with the wrong security.protocol, and gives no reason. The moment is a hint.
enum class HangUp : std::uint8_t { tls_handshake, first_request, later_request };
Diagnosis diagnose_hang_up(HangUp moment, std::string_view broker_name, const Login& login);

// For the reason why rd_kafka_new() failed, which comes only as text. Throws Outage for a file, which may be
// half way through a rotation, and UsageError for the rest.
[[noreturn]] void throw_set_up_error(std::string_view text, const Login& login);

}  // namespace tailrace::kafka
