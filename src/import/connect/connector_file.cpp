#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/text_input.h"
#include "import/connect/properties.h"
#include "import/connect/property_reader.h"

namespace tailrace::importing {
namespace {

nlohmann::json parse_json_file(const std::string& file, std::string_view text) {
  const std::string fix = "give the UTF-8 text that Connect's GET /connectors/NAME/config returns";
  try {
    return nlohmann::json::parse(text, nullptr, true, true);
  } catch (const nlohmann::json::parse_error& error) {
    // The library's message quotes the text, which may be a password.
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    throw UsageError(fmt::format("{}:{}: this is not valid JSON", printable(file), line), fix);
  } catch (const nlohmann::json::out_of_range&) {
    throw UsageError(fmt::format("{}: a number is too large", printable(file)), fix);
  }
}

Properties parse_connector_json(const std::string& file, std::string_view text) {
  const nlohmann::json root = parse_json_file(file, text);
  const bool is_wrapped = root.is_object() && root.contains("config");
  const nlohmann::json& config = is_wrapped ? root.at("config") : root;
  if (!config.is_object()) {
    throw UsageError(fmt::format("{}: the configuration is not a JSON object", printable(file)),
                     "give the configuration of one connector");
  }
  Properties properties;
  for (const auto& item : config.items()) {
    const nlohmann::json& value = item.value();
    if (value.is_structured()) {
      throw UsageError(
          fmt::format("{}: {} holds a list or an object", printable(file), shown_name(item.key())),
          "give one connector, each of whose properties is a string, as Connect requires");
    }
    if (!value.is_null())
      properties[item.key()] = {value.is_string() ? value.get<std::string>() : value.dump()};
  }
  if (is_wrapped && root.contains("name") && root.at("name").is_string())
    properties["name"] = {root.at("name").get<std::string>()};
  return properties;
}

Properties parse_either(const std::string& file, std::string_view text) {
  const bool is_json = trimmed(text).find_first_of("{[/") == 0;
  return is_json ? parse_connector_json(file, text) : parse_java_properties(file, text);
}

}  // namespace

std::string read_input(const std::string& path) {
  try {
    return config::read_text_file(path, {.bytes_max = input_bytes_max}, {});
  } catch (const Outage& reason) {
    throw UsageError(fmt::format("cannot read {}: {}", printable(path), reason.what()),
                     reason.fix().empty()
                         ? "give the path of a text file of at most " + describe_bytes(input_bytes_max)
                         : reason.fix());
  }
}

Properties parse_worker(const std::string& file, std::string_view text) {
  Properties properties = parse_either(file, text);
  if (!properties.contains("key.converter") && !properties.contains("value.converter") &&
      !properties.contains("bootstrap.servers") && !properties.contains("offset.storage.topic")) {
    throw UsageError(fmt::format("{}: there are no converters and no bootstrap.servers", printable(file)),
                     "give the file that the worker is started with, such as connect-distributed.properties");
  }
  return properties;
}

Properties parse_connector(const std::string& file, std::string_view text) {
  Properties properties = parse_either(file, text);
  if (!properties.contains("connector.class")) {
    throw UsageError(fmt::format("{}: there is no connector.class", printable(file)),
                     "give a connector's JSON or properties; the worker's go after --worker");
  }
  if (properties.at("connector.class").value.find_first_of("\"'") == 0) {
    throw UsageError(fmt::format("{}: the value of connector.class is in quotes", printable(file)),
                     "remove the quotes around values: in Java properties they are part of the value");
  }
  return properties;
}

}  // namespace tailrace::importing
