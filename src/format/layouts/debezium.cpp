#include <utility>
#include <vector>

#include "format/json/json_members.h"
#include "format/layouts/layout.h"
#include "format/values/releases.h"

namespace tailrace::format {
namespace {

class DebeziumLayout final : public Layout {
 public:
  DebeziumLayout(const Context& context, const RowPlan& plan, const Destination& to)
      : encoding_(*context.values), envelope_(context, plan.table()), added_(to.fields.envelope_added) {
    const Schema row =
        context.structure(to.schema_name + ".Value", 0, {plan.columns().begin(), plan.columns().end()});
    const std::vector<Schema> schemas = envelope_.schemas();
    std::vector<Schema> fields{named("before", row, true), named("after", row, true)};
    for (const Envelope::Field field : envelope_.sent()) fields.push_back(schemas[field]);
    cells_.resize(fields.size());
    for (const AddedField& added : added_) {
      if (added.from == AddedField::From::timestamp) time_places_.push_back(cells_.size());
      fields.push_back(schema_of_added(added, context.settings.field_names));
      cells_.push_back(value_of_added(added, plan.topic()));
    }
    const DebeziumRelease release = context.settings.release;
    const int version = release >= since::fine_times ? 2 : first_schema_version(release);
    serializer_ = encoding_.serializer_for(
        value_structure(context, to, ".Envelope", version, std::move(fields)), to.topic->name);
  }

  void write_value(Buffer& out, const Event& event) override {
    cells_[0] = event.before();
    cells_[1] = event.after();
    const std::span<const Value> values = envelope_.values(event);
    std::size_t next = 2;
    for (const Envelope::Field field : envelope_.sent()) cells_[next++] = values[field];
    for (const std::size_t place : time_places_) cells_[place] = Value::of_integer(event.now_ns / 1'000'000);
    serializer_->write(out, Value::of_list(cells_));
  }

  bool write_removal(Buffer& out, const Event& removal, std::string_view last) override {
    if (!row_in(encoding_.to_json(last, scratch_).value_or(""))) return false;
    envelope_.values(removal);
    if (edits_.empty()) list_edits();
    for (const auto& [index, value] : edit_values_) edits_[index].value = *value;
    return rewriter_(out, last, edits_);
  }

  void consult_registry() override { serializer_->consult_registry(); }

  std::optional<std::string_view> row_in(std::string_view json) const override {
    return object_in(json, "after");
  }
  bool is_delete(std::string_view json) const override { return member_of(json, "op") == R"("d")"; }

 private:
  // Every removal edits the same fields, so only the values that the envelope holds are taken anew.
  void list_edits() {
    edits_ = {{.field = "before", .copy_of = "after", .is_required = true}, {.field = "after"}};
    const std::size_t own = edits_.size();
    envelope_.add_edits(edits_);
    for (std::size_t i = own; i < edits_.size(); ++i) {
      if (edits_[i].parent.empty() && edits_[i].field == "transaction") continue;  // It stays null.
      edit_values_.emplace_back(i, envelope_.find(edits_[i].parent, edits_[i].field).second);
    }
  }

  const Encoding& encoding_;
  Envelope envelope_;
  const std::vector<AddedField> added_;
  std::vector<Value> cells_;  // Those of added fields are put in place once.
  std::vector<std::size_t> time_places_;
  std::unique_ptr<Serializer> serializer_;
  Rewriter rewriter_ = encoding_.rewriter();
  std::vector<Edit> edits_;
  std::vector<std::pair<std::size_t, const Value*>> edit_values_;  // Of the edits with these indexes.
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Layout> make_debezium_layout(const Context& context, const RowPlan& plan,
                                             const Destination& to) {
  return std::make_unique<DebeziumLayout>(context, plan, to);
}

}  // namespace tailrace::format
