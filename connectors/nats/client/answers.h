#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// JetStream's answers, read from their JSON. An answer that cannot be read throws Outage.
namespace tailrace::nats {

// The values of `err_code` that get a treatment of their own.
namespace code {
inline constexpr int account_full = 10002;
inline constexpr int no_peers = 10005;
inline constexpr int server_full = 10023;
inline constexpr int memory_full = 10028;
inline constexpr int no_message = 10037;
inline constexpr int not_for_account = 10039;
inline constexpr int no_sequence = 10043;
inline constexpr int storage_full = 10047;
inline constexpr int invalid_config = 10052;
inline constexpr int message_too_large = 10054;
inline constexpr int erase_failed = 10057;
inline constexpr int stream_exists = 10058;
inline constexpr int no_stream = 10059;
inline constexpr int subjects_overlap = 10065;
inline constexpr int wrong_last_sequence = 10071;
inline constexpr int no_cluster = 10074;
inline constexpr int store_failed = 10077;
inline constexpr int needs_max_bytes = 10113;
inline constexpr int last_sequence_in_flux = 10164;
inline constexpr int batches_disabled = 10174;
inline constexpr int batch_incomplete = 10176;
inline constexpr int batch_too_large = 10199;
}  // namespace code

struct Refusal {
  int status = 0;  // As in HTTP.
  int code = 0;
  std::string description;

  // The number that ends the description, if one does.
  std::optional<std::int64_t> number() const;
  // Throws the Error that stands for it.
  [[noreturn]] void raise(const std::string& stream) const;
};

Outage stream_is_full(const std::string& stream, std::string_view reason);

// Of a message that was stored.
struct Receipt {
  std::int64_t sequence = 0;
  std::int64_t batch_size = 0;
};

struct StoredMessage {
  std::int64_t sequence = 0;
  std::int64_t time_ms = 0;
  std::string subject;
  std::string headers;  // As they are sent: a first line, and a line for each.
  std::string data;

  std::optional<std::string_view> header(std::string_view name) const;
};

// What tailrace sets in a stream's configuration.
struct StreamSettings {
  std::vector<std::string> subjects;
  std::optional<std::int64_t> max_length;  // Only if it was tailrace that set max_msgs_per_subject.
  bool allows_batches = true;

  bool operator==(const StreamSettings&) const = default;
};

// A limit of 0 or less is none.
struct StreamInfo {
  StreamSettings settings;
  std::string config;  // All of it, as JSON.
  std::string retention = "limits";
  bool is_in_memory = false;
  bool is_in_cluster = false;
  int replicas = 1;
  std::int64_t max_age_ns = 0;
  std::int64_t max_messages = 0;
  std::int64_t max_bytes = 0;
  std::int64_t max_message_bytes = 0;
  bool discards_old = false;
  bool denies_purge = false;
  std::vector<std::string> unfit_options;  // Those that are set, and that a pipeline cannot work with.

  std::int64_t time_ms = 0;  // Of this answer, by the server's clock.
  std::int64_t bytes = 0;
  std::int64_t last_sequence = 0;
  std::vector<std::string> held_subjects;  // If they were asked for, a page of those that have messages.
};

struct AccountInfo {
  int api_level = 0;
  // In files. Where the limits depend on the number of replicas, these are of streams with one.
  std::int64_t stored_bytes = 0;
  std::int64_t stored_bytes_max = 0;
};

std::optional<Refusal> refusal_in(std::string_view answer);
Receipt decode_receipt(std::string_view answer);
StoredMessage decode_stored_message(std::string_view answer);
StreamInfo decode_stream_info(std::string_view answer);
AccountInfo decode_account_info(std::string_view answer);
std::vector<std::string> decode_stream_names(std::string_view answer);

// The configuration, which is JSON, with these settings in it.
std::string with_settings(std::string_view config, const StreamSettings& settings);

}  // namespace tailrace::nats
