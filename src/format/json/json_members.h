#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tailrace::format {

// Walks the members of a JSON object without decoding them. It follows strings and brackets only, at any
// depth and on any bytes; it does not prove that they are valid JSON.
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

// The value of a member whose name needs no escapes.
std::optional<std::string_view> member_of(std::string_view object, std::string_view name);

// The text of a member's name, or nothing if it is no JSON string.
std::optional<std::string> name_text(std::string_view quoted);

// The same as member_of(), if it is an object.
inline std::optional<std::string_view> object_in(std::string_view object, std::string_view name) {
  const auto value = member_of(object, name);
  return value && value->starts_with('{') ? value : std::nullopt;
}

}  // namespace tailrace::format
