#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

// The files that configure Kafka Connect. Each function throws UsageError, which quotes nothing from the
// text.
namespace tailrace::importing {

inline constexpr std::size_t input_bytes_max = 1 << 20;

struct Property {
  std::string value;  // UTF-8.
  int line = 0;       // 0 in JSON.
};

using Properties = std::map<std::string, Property>;

// The text of a file, which must be UTF-8. The parsers below take such text.
std::string read_input(const std::string& path);

// Messages attribute `text` to `file`.
Properties parse_java_properties(const std::string& file, std::string_view text);

// JSON, with or without the wrapper of Connect's REST interface, or else Java properties.
Properties parse_connector(const std::string& file, std::string_view text);

// Java properties, or the same as a JSON object.
Properties parse_worker(const std::string& file, std::string_view text);

// librdkafka's tools take name=value lines as they stand, with no escapes.
std::map<std::string, std::string> parse_client_properties(const std::string& file, std::string_view text);

}  // namespace tailrace::importing
