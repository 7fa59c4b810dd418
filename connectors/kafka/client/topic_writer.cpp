#include "kafka/client/topic_writer.h"

#include <utility>

#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

Properties writer_properties(TopicWriter::Options options) {
  Properties fixed{{"linger.ms", "0"},
                   {"delivery.report.only.error", "false"},
                   {"message.timeout.ms", std::to_string(options.record_life.count())}};
  if (options.idempotent) fixed["enable.idempotence"] = "true";
  return fixed;
}

}  // namespace

TopicWriter::TopicWriter(const SinkSettings& settings, std::string topic, Options options,
                         std::stop_token stop)
    : topic_(std::move(topic)),
      client_(RD_KAFKA_PRODUCER, settings, {}, writer_properties(options), std::move(stop)) {
  client_.fetch_metadata(client_.topic(topic_));
}

std::int64_t TopicWriter::write(std::string_view key, std::optional<std::string_view> value,
                                const std::stop_token& stop, std::optional<Milliseconds> timeout) {
  const auto deadline = timeout ? Clock::now() + *timeout : Clock::time_point::max();
  if (rd_kafka_produce(client_.topic(topic_), 0, RD_KAFKA_MSG_F_COPY,
                       value ? const_cast<char*>(value->data()) : nullptr, value ? value->size() : 0,
                       key.data(), key.size(), nullptr) != 0) {
    throw_unwritten(rd_kafka_last_error());
  }
  ++unreported_;
  for (;;) {
    const Event reports = client_.next_reports(Milliseconds(20));
    // Reports come in order. Any before the last are of records whose wait was given up.
    while (const rd_kafka_message_t* report =
               reports ? rd_kafka_event_message_next(reports.get()) : nullptr) {
      if (--unreported_ > 0) continue;
      if (report->err != RD_KAFKA_RESP_ERR_NO_ERROR) throw_unwritten(report->err);
      return report->offset;
    }
    client_.check_write_access(topic_);
    check_stop(stop);
    if (Clock::now() >= deadline) throw_unwritten(RD_KAFKA_RESP_ERR__MSG_TIMED_OUT);
  }
}

void TopicWriter::throw_unwritten(rd_kafka_resp_err_t code) {
  client_.check_write_access(topic_, code);
  throw_error(code, "write to topic " + topic_);
}

}  // namespace tailrace::kafka
