#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/yaml/document.h"

// Typed access to a document. Whatever does not fit throws UsageError with the file, the line and the key.
namespace tailrace::config {

class Section;

using Names = std::vector<std::string_view>;

// One value of the file, with its key and line. Environment variables are expanded when it is read.
class Field {
 public:
  // The root of a document.
  Field(std::string file, NodePtr node) : file_(std::move(file)), entry_{{}, 1, std::move(node)} {}

  const std::string& key() const { return entry_.key; }
  // FILE:LINE, for a message.
  std::string place() const;

  // The value, trimmed. It must be one line, and not empty.
  std::string text() const;
  // The value as it is: it may be empty or have several lines. No message repeats any of it.
  std::string secret_text() const;
  int integer(int min, int max) const;
  std::uint64_t size_bytes() const;  // From a text such as 100MiB.
  bool boolean() const;

  bool is_list() const { return entry_.value->kind == YamlNode::Kind::list; }
  bool is_mapping() const { return entry_.value->kind == YamlNode::Kind::mapping; }
  // Whether it is written with no quotes and no variable, so that its spelling may give its type.
  bool is_plain_scalar() const {
    return entry_.value->is_plain && entry_.value->text.find('$') == std::string::npos;
  }

  // Refuses the value if `use` throws UsageError.
  void check(const std::function<void()>& use) const;

  // The index in `names` of the value, whose case does not count.
  std::size_t one_of(const Names& names) const;

  template <typename Enum>
  Enum choice(std::initializer_list<std::pair<std::string_view, Enum>> choices) const {
    Names names;
    for (const auto& option : choices) names.push_back(option.first);
    return std::data(choices)[one_of(names)].second;
  }

  // The entries of a list. A lone value counts as a list of one, and no value as an empty list.
  std::vector<Field> items() const;
  // The entries of a mapping whose keys the user chooses.
  std::vector<Field> entries() const;
  // The same, for keys that name columns or fields, and so may have any letters and spaces.
  std::vector<Field> named_entries() const;
  // A mapping that may have only these keys.
  Section section(const Names& keys) const;

  // `predicate` completes a sentence whose subject is the key: "must not be empty".
  [[noreturn]] void refuse(std::string_view predicate, std::string fix) const;

 private:
  Field child(const Entry& entry) const;
  std::string expanded(bool is_secret) const;
  std::vector<Field> children(std::string fix) const;
  [[noreturn]] void refuse_value(std::string_view expected, std::string fix) const;

  std::string file_;
  std::string path_;  // "source.tls.mode"; empty at the root.
  Entry entry_;
};

class Section {
 public:
  Section(Field whole, std::vector<Field> fields) : whole_(std::move(whole)), fields_(std::move(fields)) {}

  std::optional<Field> find(std::string_view key) const;
  // Refuses the section if it lacks the key.
  Field get(std::string_view key) const;

 private:
  Field whole_;
  std::vector<Field> fields_;
};

}  // namespace tailrace::config
