#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/layouts/context.h"
#include "format/layouts/destination.h"

namespace tailrace::format {

// Finds and erases hidden values in records that were written before their rule. For one thread at a time.
class HiddenFields {
 public:
  // The context must outlive this.
  HiddenFields(const Context& context, Secrecy secrecy);

  // `name` is as JSON has it, with its quotes.
  bool hides(std::string_view name) { return text_if_hidden(name).has_value(); }

  // The names of the hidden fields in a record's value, which is given as plain JSON. With `surely`, a field
  // whose value is blank or looks masked does not count.
  std::vector<std::string> found_in(std::string_view json, bool surely);

  // The record's value without these fields, which lasts until the next call. Empty if it cannot be
  // rewritten.
  std::string_view erase(std::string_view value, const std::vector<std::string>& fields);

 private:
  const std::optional<std::string>& text_if_hidden(std::string_view name);

  const Encoding& encoding_;
  Secrecy secrecy_;
  std::vector<std::string_view> rows_;  // The fields of a value that hold rows.
  std::map<std::string, std::optional<std::string>, std::less<>> names_;
  std::vector<std::string> metadata_;  // Fields of a flat record that are no columns.
  Buffer erased_;
};

}  // namespace tailrace::format
