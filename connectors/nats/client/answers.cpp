#include "nats/client/answers.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "state/stored_json.h"

namespace tailrace::nats {
namespace {

using Answer = nlohmann::json;

// Marks a max_msgs_per_subject as tailrace's, so that it goes when sink.max_length does.
constexpr const char* max_length_mark = "tailrace.max_length";

template <typename Read>
auto read_answer(std::string_view answer, Read read) {
  try {
    return read(parse_stored_json(answer));
  } catch (const Answer::exception& error) {
    throw Outage("NATS gave an answer that cannot be read: " + describe_damage(error),
                 "see that only JetStream answers on the pipeline's subjects");
  }
}

std::int64_t number_or_zero(const Answer& object, const char* name) {
  return object.contains(name) ? signed_at(object, name) : 0;
}

int small_number(const Answer& object, const char* name) {
  return static_cast<int>(number_or_zero(object, name));
}

std::int64_t sequence_at(const Answer& object, const char* name) {
  constexpr std::int64_t sequence_max = std::int64_t{1} << 62U;
  const std::int64_t sequence = signed_at(object, name);
  if (sequence < 0 || sequence > sequence_max) reject_stored_json("a sequence is out of range");
  return sequence;
}

std::string bytes_at(const Answer& object, const char* name) {
  std::optional<std::string> bytes = from_base64(object.value(name, ""));
  if (!bytes) reject_stored_json(fmt::format("its {} is not base64", name));
  return std::move(*bytes);
}

// The server writes UTC, as in 2025-09-22T10:11:12.123456789Z, and leaves out the zeros that end a fraction.
std::int64_t milliseconds_of(const std::string& time) {
  constexpr std::size_t fraction_at = 20;
  if (time.size() < fraction_at || time.back() != 'Z') reject_stored_json("its time is not in UTC");
  const auto number = [](const std::string& digits) {
    const std::optional<std::uint16_t> value = parse_integer<std::uint16_t>(digits);
    if (!value) reject_stored_json("its time has no digits where some belong");
    return std::int64_t{*value};
  };
  const auto pair = [&](std::size_t at) { return static_cast<std::uint8_t>(number(time.substr(at, 2))); };
  const auto days = calendar::days_since_1970({number(time.substr(0, 4)), pair(5), pair(8)});
  if (!days) reject_stored_json("its date does not exist");
  std::string fraction = time.substr(0, time.size() - 1).append("0000").substr(fraction_at, 3);
  return (((*days * 24 + pair(11)) * 60 + pair(14)) * 60 + pair(17)) * 1000 + number(fraction);
}

std::vector<std::string> unfit_options_of(const Answer& config) {
  std::vector<std::string> names;
  for (const char* name : {"sealed", "no_ack", "deny_delete", "discard_new_per_subject", "allow_msg_counter",
                           "subject_delete_marker_ttl", "subject_transform", "mirror"}) {
    const Answer value = config.value(name, Answer());
    if (!value.is_null() && value != false && value != 0) names.emplace_back(name);
  }
  if (config.value("persist_mode", "") == "async") names.emplace_back("persist_mode");
  return names;
}

}  // namespace

Outage stream_is_full(const std::string& stream, std::string_view reason) {
  return Outage(fmt::format("NATS is full, and stream {} takes no more: {}", stream, reason),
                "raise the limit of the stream, the account or the server, or purge old records by subject");
}

std::optional<std::int64_t> Refusal::number() const {
  return parse_integer<std::int64_t>(std::string_view(description).substr(description.rfind(' ') + 1));
}

void Refusal::raise(const std::string& stream) const {
  const std::string cause = fmt::format("NATS, stream {}: {}", stream, description);
  switch (code) {
    case code::account_full:
    case code::server_full:
    case code::memory_full:
    case code::storage_full:
    case code::store_failed:
      throw stream_is_full(stream, description);
    case code::not_for_account:
      throw Failure(cause, "enable JetStream for the user's account");
    case code::needs_max_bytes:
      throw Failure(cause, "make the stream yourself, with max_bytes and `discard: new`: see docs/nats.md");
    case code::no_peers:
      throw Outage(cause, "start three servers, or make the stream yourself with fewer replicas");
    case code::invalid_config:
      throw Failure(cause, "correct the stream's configuration: see docs/nats.md");
    case code::batch_incomplete:
      throw Outage(fmt::format("NATS dropped a batch for stream {} before its commit", stream),
                   "see the server's log, and that its jetstream.limits.batch.timeout is at least 10s");
    // The stream was changed while the pipeline ran. The next attempt mends that, or adapts to it.
    case code::no_stream:
    case code::stream_exists:
    case code::batches_disabled:
    case code::message_too_large:
      throw Outage(cause);
    default:
      throw Error(status == 400 ? ErrorKind::failure : ErrorKind::outage, cause, "see the server's log");
  }
}

std::optional<std::string_view> StoredMessage::header(std::string_view name) const {
  const std::string start = fmt::format("\r\n{}: ", name);
  const std::size_t at = headers.find(start);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(headers).substr(at + start.size());
  return rest.substr(0, rest.find('\r'));
}

std::optional<Refusal> refusal_in(std::string_view answer) {
  // Most answers are not worth parsing twice.
  if (answer.find("\"error\"") == std::string_view::npos) return std::nullopt;
  return read_answer(answer, [](const Answer& json) -> std::optional<Refusal> {
    if (!json.contains("error")) return std::nullopt;
    const Answer& error = json.at("error");
    return Refusal{small_number(error, "code"), small_number(error, "err_code"),
                   printable(error.value("description", ""))};
  });
}

Receipt decode_receipt(std::string_view answer) {
  return read_answer(answer, [](const Answer& json) {
    return Receipt{sequence_at(json, "seq"), number_or_zero(json, "count")};
  });
}

StoredMessage decode_stored_message(std::string_view answer) {
  return read_answer(answer, [](const Answer& json) {
    const Answer& message = json.at("message");
    StoredMessage stored;
    stored.sequence = sequence_at(message, "seq");
    stored.time_ms = milliseconds_of(message.at("time").get<std::string>());
    stored.subject = message.at("subject").get<std::string>();
    stored.headers = bytes_at(message, "hdrs");
    stored.data = bytes_at(message, "data");
    return stored;
  });
}

StreamInfo decode_stream_info(std::string_view answer) {
  return read_answer(answer, [](const Answer& json) {
    const Answer& config = json.at("config");
    StreamInfo info;
    info.settings.subjects = config.value("subjects", std::vector<std::string>());
    if (config.value("metadata", Answer::object()).contains(max_length_mark))
      info.settings.max_length = number_or_zero(config, "max_msgs_per_subject");
    info.settings.allows_batches = config.value("allow_atomic", false);
    info.config = config.dump();
    info.retention = printable(config.value("retention", ""));
    info.is_in_memory = config.value("storage", "") == "memory";
    info.is_in_cluster = json.value("cluster", Answer::object()).contains("name");
    info.replicas = small_number(config, "num_replicas");
    info.max_age_ns = number_or_zero(config, "max_age");
    info.max_messages = number_or_zero(config, "max_msgs");
    info.max_bytes = number_or_zero(config, "max_bytes");
    info.max_message_bytes = number_or_zero(config, "max_msg_size");
    info.discards_old = config.value("discard", "") != "new";
    info.denies_purge = config.value("deny_purge", false);
    info.unfit_options = unfit_options_of(config);

    const Answer& state = json.at("state");
    if (json.contains("ts")) info.time_ms = milliseconds_of(json.at("ts").get<std::string>());
    info.bytes = number_or_zero(state, "bytes");
    info.last_sequence = sequence_at(state, "last_seq");
    const Answer held = state.value("subjects", Answer::object());
    for (const auto& entry : held.items()) info.held_subjects.push_back(entry.key());
    return info;
  });
}

AccountInfo decode_account_info(std::string_view answer) {
  return read_answer(answer, [](const Answer& json) {
    const Answer tier = json.value("tiers", Answer::object()).value("R1", json);
    return AccountInfo{small_number(json.at("api"), "level"), number_or_zero(tier, "storage"),
                       number_or_zero(tier.value("limits", Answer::object()), "max_storage")};
  });
}

std::vector<std::string> decode_stream_names(std::string_view answer) {
  return read_answer(answer, [](const Answer& json) {
    const Answer& names = json.at("streams");
    return names.is_null() ? std::vector<std::string>() : names.get<std::vector<std::string>>();
  });
}

std::string with_settings(std::string_view config, const StreamSettings& settings) {
  return read_answer(config, [&](Answer json) {
    json["subjects"] = settings.subjects;
    json["allow_atomic"] = settings.allows_batches;
    if (settings.max_length) {
      json["metadata"][max_length_mark] = "true";
      json["max_msgs_per_subject"] = *settings.max_length;
    } else if (json.contains("metadata") && json["metadata"].erase(max_length_mark) > 0) {
      json["max_msgs_per_subject"] = -1;
    }
    return json.dump();
  });
}

}  // namespace tailrace::nats
