#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tailrace::format {

// Walks the members of a JSON object without decoding them. It follows only strings and brackets, and is safe
// on any bytes, but does not prove that they are valid JSON.
//
// This is not a library's parser because `verify`, repairs and TRUNCATE run it on every record of a topic,
// and need each value's bytes as they were written. nlohmann::json::parse takes several times as long.
class JsonMembers {
 public:
  struct Member {
    std::string_view name;  // As written, with its quotes.
    std::string_view value;
  };

  explicit JsonMembers(std::string_view object);

  // Nothing at the object's end, or where it is malformed.
  std::optional<Member> next();
  bool reached_end() const { return reached_end_; }

 private:
  bool take(char expected);
  std::string_view take_value();

  std::string_view rest_;
  bool open_;
  bool reached_end_ = false;
};

// The value that `text` starts with, as written. It is empty if there is none, or if it may be cut short.
std::string_view first_value(std::string_view text);

// The value of one member, as written. `name` must need no escapes.
std::optional<std::string_view> member_of(std::string_view object, std::string_view name);

// The text of a member's name, or nothing if it is no JSON string.
std::optional<std::string> name_text(std::string_view quoted);

// Like member_of(), but returns nothing unless the value is an object.
inline std::optional<std::string_view> object_in(std::string_view object, std::string_view name) {
  const auto value = member_of(object, name);
  return value && value->starts_with('{') ? value : std::nullopt;
}

}  // namespace tailrace::format
