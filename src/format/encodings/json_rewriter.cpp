#include "format/encodings/json_rewriter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "format/json/json_members.h"

namespace tailrace::format {

bool JsonRewriter::rewrite(Buffer& out, std::string_view object, std::span<const Edit> edits) {
  if (!fits_plan(object) && !make_plan(object, edits)) return false;
  for (const Output& output : outputs_) {
    out.append(output.lead);
    if (output.is_edit) {
      edit_writer_.write(out, edits[output.index].value);
    } else {
      out.append(inputs_[output.index].value);
    }
  }
  out.append(output_tail_);
  return true;
}

// It also finds the inputs' values.
bool JsonRewriter::fits_plan(std::string_view object) {
  if (!may_recur_) return false;
  for (Input& input : inputs_) {
    if (!object.starts_with(input.lead)) return false;
    object.remove_prefix(input.lead.size());
    input.value = first_value(object);
    if (input.value.empty()) return false;
    object.remove_prefix(input.value.size());
  }
  return object == input_tail_;
}

bool JsonRewriter::make_plan(std::string_view object, std::span<const Edit> edits) {
  inputs_.clear();
  outputs_.clear();
  output_tail_.clear();
  may_recur_ = true;
  const auto is_unmet = [&](const Edit& edit) { return edit.is_required && !member_of(object, edit.field); };
  if (std::ranges::any_of(edits, is_unmet) || !plan_members(object, {}, edits)) {
    may_recur_ = false;
    return false;
  }
  for (Input& input : inputs_) {
    input.lead = object.substr(0, static_cast<std::size_t>(input.value.data() - object.data()));
    object.remove_prefix(input.lead.size() + input.value.size());
  }
  input_tail_ = object;
  return true;
}

bool JsonRewriter::plan_members(std::string_view object, std::string_view parent,
                                std::span<const Edit> edits) {
  struct Copy {
    std::size_t output;
    std::string_view value;
  };
  std::vector<Copy> copies;
  JsonMembers members(object);
  output_tail_ += '{';
  for (bool first = true; const auto member = members.next(); first = false) {
    output_tail_.append(first ? "" : ",").append(member->name).append(":");
    const std::string_view name = member->name.substr(1, member->name.size() - 2);
    const auto edit =
        std::ranges::find_if(edits, [&](const Edit& e) { return e.parent == parent && e.field == name; });
    if (edit == edits.end() && parent.empty() && !name.empty() &&
        std::ranges::count(edits, name, &Edit::parent) > 0) {
      if (member->value.starts_with('{')) {
        if (!plan_members(member->value, name, edits)) return false;
        continue;
      }
      may_recur_ = false;  // The next object may have members to edit here.
    }
    inputs_.push_back({.value = member->value});
    if (edit == edits.end()) {
      add_output(false, inputs_.size() - 1);
    } else if (edit->copy_of.empty()) {
      add_output(true, static_cast<std::size_t>(edit - edits.begin()));
    } else if (const auto original = member_of(object, edit->copy_of)) {
      copies.push_back({outputs_.size(), *original});
      add_output(false, 0);
    } else {
      output_tail_ += "null";
    }
  }
  output_tail_ += '}';
  // A copy may come before its original, so they are joined only now.
  for (const Copy& copy : copies) {
    const auto original = std::ranges::find_if(
        inputs_, [&](const Input& input) { return input.value.data() == copy.value.data(); });
    require(original != inputs_.end(), "no edit reaches into a field that is copied");
    outputs_[copy.output].index = static_cast<std::size_t>(original - inputs_.begin());
  }
  return members.reached_end();
}

void JsonRewriter::add_output(bool is_edit, std::size_t index) {
  outputs_.push_back({std::exchange(output_tail_, {}), is_edit, index});
}

}  // namespace tailrace::format
