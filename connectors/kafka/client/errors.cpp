#include "kafka/client/errors.h"

#include <fmt/core.h>

#include "connector/sink.h"

namespace tailrace::kafka {
namespace {

const char* fix_for(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return "if the topic's max.message.bytes or segment.bytes was lowered, start again, which reads it "
             "anew; otherwise raise it";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return "if the topic's message.timestamp.after.max.ms or message.timestamp.before.max.ms was lowered, "
             "start again, which reads it anew; otherwise raise it, or see that this machine's clock agrees "
             "with the brokers'";
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
      return "raise the topic's message.format.version to at least 0.11.0, which transactions need";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return "a compacted topic takes no record without a key: set its cleanup.policy to delete";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return "grant this client the ACLs that docs/security.md lists";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "set transaction.timeout.ms under sink.properties to at most the broker's "
             "transaction.max.timeout.ms";
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
      return "set sink.replication_factor to at most the number of brokers";
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
      return "change sink.partitions or sink.topic_config, or create the topic yourself";
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return "choose another pipeline name, or remove the topic that this one collides with";
    case RD_KAFKA_RESP_ERR_TOPIC_DELETION_DISABLED:
      return "set delete.topic.enable=true on the brokers";
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
      return "set another compression.type under sink.properties";
    default:
      return nullptr;
  }
}

// Besides the codes for fencing itself: a fenced producer purges its records, and fails each later call as
// fatal.
bool is_fencing(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
         code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH || code == RD_KAFKA_RESP_ERR__FATAL ||
         code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
}

}  // namespace

void throw_error(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail) {
  const std::string cause =
      fmt::format("Kafka: cannot {}: {}", doing, detail.empty() ? rd_kafka_err2str(code) : detail);
  if (const char* fix = fix_for(code)) throw Failure(cause, fix);
  if (is_fencing(code)) throw Fenced(cause);
  throw Outage(cause, "see that the brokers are up, and that sink.brokers and sink.properties are right");
}

void throw_if_error(rd_kafka_error_t* error, std::string_view doing) {
  if (error == nullptr) return;
  const rd_kafka_resp_err_t code = rd_kafka_error_code(error);
  const std::string detail = rd_kafka_error_string(error);
  rd_kafka_error_destroy(error);
  throw_error(code, doing, detail);
}

}  // namespace tailrace::kafka
