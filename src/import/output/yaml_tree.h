#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace YAML {
class Emitter;
}

namespace tailrace::importing {

// A YAML document in the making. Entries keep their order, and those that hold nothing are not written.
class Yaml {
 public:
  enum class Variables : std::uint8_t { named, stood_in_for };

  // Adds the entry if it is new. References stay valid.
  Yaml& operator[](std::string_view key);
  // A new item of this list.
  Yaml& append();

  // Any text: the configuration's loader reads it back as it is.
  void set(std::string_view text);
  void set_list(const std::vector<std::string>& texts);
  // `stand_in` is a value that the loader would accept there.
  void set_variable(std::string_view name, std::string_view stand_in);
  void take_entries(Yaml& from) { children_.splice(children_.end(), from.children_); }

  bool is_empty() const;
  // With stand-ins for its variables, the text can be loaded in any environment.
  std::string text(Variables variables = Variables::named) const;

 private:
  enum class Kind : std::uint8_t { mapping, list, scalar };

  void emit(YAML::Emitter& out, Variables variables) const;

  Kind kind_ = Kind::mapping;
  std::string key_;
  std::string value_;
  std::string variable_;
  std::list<Yaml> children_;
};

// A line of printable text as comment lines, the later ones indented under `lead`.
std::string yaml_comment(std::string_view lead, std::string_view line);

}  // namespace tailrace::importing
