#include <algorithm>

#include "format/json/json_members.h"
#include "format/layouts/layout.h"

namespace tailrace::format {
namespace {

class DebeziumLayout final : public Layout {
 public:
  DebeziumLayout(const Context& context, const RowPlan& plan, const Destination& to)
      : encoding_(*context.values), envelope_(context, plan.table()) {
    const Schema row =
        context.structure(to.schema_name + ".Value", 0, {plan.columns().begin(), plan.columns().end()});
    std::vector<Schema> fields = envelope_.schemas();
    fields.insert(fields.begin(), {named("before", row, true), named("after", row, true)});
    serializer_ = encoding_.serializer_for(
        context.structure(to.schema_name + ".Envelope", 2, std::move(fields)), to.topic->name);
  }

  void write_value(Buffer& out, const Event& event) override {
    std::array<Value, 2 + Envelope::field_count> fields{event.before(), event.after()};
    std::ranges::copy(envelope_.values(event), fields.begin() + 2);
    serializer_->write(out, Value::of_list(fields));
  }

  bool write_removal(Buffer& out, const Event& removal, std::string_view last) override {
    const std::string_view json = encoding_.to_json(last, scratch_).value_or("");
    if (!row_in(json) || !member_of(json, "before") || !member_of(json, "op")) return false;
    envelope_.values(removal);
    edits_ = {{.field = "before", .copy_of = "after"}, {.field = "after"}};
    envelope_.add_edits(edits_);
    return encoding_.rewrite(out, last, edits_);
  }

  void consult_registry() override { serializer_->consult_registry(); }

  std::optional<std::string_view> row_in(std::string_view json) const override {
    return object_in(json, "after");
  }
  bool is_delete(std::string_view json) const override { return member_of(json, "op") == R"("d")"; }

 private:
  const Encoding& encoding_;
  Envelope envelope_;
  std::unique_ptr<Serializer> serializer_;
  std::vector<Edit> edits_;
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Layout> make_debezium_layout(const Context& context, const RowPlan& plan,
                                             const Destination& to) {
  return std::make_unique<DebeziumLayout>(context, plan, to);
}

}  // namespace tailrace::format
