#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/encodings/encoding.h"
#include "format/encodings/json_value.h"

namespace tailrace::format {

// Makes edits in one JSON object after another. The objects of a topic nearly all have the same text between
// their values. So it plans the output for one object, and follows that plan for as long as this text recurs.
// One thread at a time may call.
class JsonRewriter {
 public:
  // Appends the object with the edits made, and no spacing between its members. If it is malformed or lacks a
  // required field, appends nothing and returns false. Every call must edit the same fields, in the same
  // order.
  bool rewrite(Buffer& out, std::string_view object, std::span<const Edit> edits);

 private:
  // A value of the object, after the text that leads up to it.
  struct Input {
    std::string lead;
    std::string_view value;  // In the present object.
  };

  // A value of the result, after the text that leads up to it.
  struct Output {
    std::string lead;
    bool is_edit = false;
    std::size_t index = 0;  // Among the edits, or else among the inputs.
  };

  bool fits_plan(std::string_view object);
  bool make_plan(std::string_view object, std::span<const Edit> edits);
  bool plan_members(std::string_view object, std::string_view parent, std::span<const Edit> edits);
  void add_output(bool is_edit, std::size_t index);

  JsonWriter edit_writer_{Schema()};
  std::vector<Input> inputs_;
  std::string input_tail_;
  std::vector<Output> outputs_;
  std::string output_tail_;
  bool may_recur_ = false;  // Whether the plan holds for other objects too.
};

}  // namespace tailrace::format
