#pragma once

#include <cstdint>
#include <exception>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// Strict reading of the JSON documents that tailrace stores. Damage throws nlohmann::json::exception.
namespace tailrace {

inline constexpr int stored_depth_max = 16;

nlohmann::json parse_stored_json(std::string_view text);

// These refuse a fraction or a number that does not fit, which the library would round or wrap.
std::int64_t signed_at(const nlohmann::json& object, const char* name);
std::uint64_t unsigned_at(const nlohmann::json& object, const char* name);

[[noreturn]] void reject_stored_json(const std::string& why);

// The error as one short line of ASCII. The library's own message can quote any amount of the document.
std::string describe_damage(const std::exception& error);

}  // namespace tailrace
