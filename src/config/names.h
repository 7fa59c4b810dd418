#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The names that Kafka and PostgreSQL accept.
namespace tailrace::config {

inline constexpr std::size_t topic_name_bytes_max = 249;
inline constexpr std::size_t postgres_name_bytes_max = 63;

bool is_topic_character(char c);
bool is_slot_character(char c);

// How many bytes must be added, removed, replaced or swapped with their neighbours to make one of the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

// The one of `names` that `given` seems to be a misspelling of, if any. `names` is not empty.
std::optional<std::string_view> nearest_name(std::string_view given,
                                             const std::vector<std::string_view>& names);

// tailrace_<pipeline> as a legal slot name. One that is too long ends in a hash of the whole name.
// Running pipelines find their slots by it, so the result for a name must never change.
std::string default_slot_name(std::string_view pipeline);

}  // namespace tailrace::config
