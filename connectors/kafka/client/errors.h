#pragma once

#include <librdkafka/rdkafka.h>

#include <string>
#include <string_view>

namespace tailrace::kafka {

// Throws Failure, with its fix, for the few errors that no retry can mend, Fenced if the brokers have shut
// this producer out, and Outage for the rest. `doing` completes "Kafka: cannot ...".
[[noreturn]] void throw_error(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail = {});

// The same for an error object, which it frees. Does nothing for null.
void throw_if_error(rd_kafka_error_t* error, std::string_view doing);

}  // namespace tailrace::kafka
