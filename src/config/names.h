#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The names that Kafka and PostgreSQL accept.
namespace tailrace::config {

inline constexpr std::size_t topic_name_bytes_max = 249;
inline constexpr std::size_t postgres_name_bytes_max = 63;

bool is_topic_character(char c);
bool is_slot_character(char c);

// How many bytes must be added, removed, replaced or swapped with their neighbours to make one of the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

// tailrace_<pipeline> as a legal slot name. One that is too long ends in a hash of the whole name.
// Running pipelines find their slots by it, so the result for a name must never change.
std::string default_slot_name(std::string_view pipeline);

}  // namespace tailrace::config
