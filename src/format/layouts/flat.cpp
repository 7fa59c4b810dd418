#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "format/json/json_members.h"
#include "format/layouts/headers.h"
#include "format/layouts/layout.h"

namespace tailrace::format {
namespace {

constexpr std::string_view deleted_field = "__deleted";

class FlatLayout final : public Layout {
 public:
  FlatLayout(const Context& context, const RowPlan& plan, const Destination& to)
      : encoding_(*context.values),
        envelope_(context, plan.table()),
        column_count_(plan.table().columns.size()),
        marks_deletes_(context.settings.flat.deletes == FlatDeletes::rewrite ||
                       context.settings.flat.deletes == FlatDeletes::rewrite_and_tombstone) {
    const std::span<const Schema> own = plan.columns().first(column_count_);
    std::vector<Schema> fields(own.begin(), own.end());
    if (marks_deletes_) fields.push_back(optional_field(std::string(deleted_field), SchemaType::string));
    for (const Metadata& wanted : context.settings.flat.fields)
      fields.push_back(fields_.emplace_back(pick(wanted)).schema);
    // Added fields come last, as when Connect's InsertField follows the unwrapping.
    for (const Schema& added : plan.columns().subspan(column_count_)) fields.push_back(added);
    for (const Metadata& wanted : context.settings.flat.headers) headers_.push_back(pick(wanted));
    std::set<std::string> names;
    for (const Schema& field : fields) {
      if (names.insert(field.field).second) continue;
      throw Failure(fmt::format("records of {} would have two fields named {}", plan.table().name.dotted(),
                                field.field),
                    "give the one under format.flat.fields another name, or leave the column out");
    }
    serializer_ = encoding_.serializer_for(context.structure(to.schema_name + ".Value", 0, std::move(fields)),
                                           to.topic->name);
  }

  void write_value(Buffer& out, const Event& event) override {
    const Row row = event.op == 'd' ? event.rows.before : event.rows.after;
    const Row own = row.first(column_count_);
    cells_.assign(own.begin(), own.end());
    if (marks_deletes_) cells_.push_back(Value::of_text(event.op == 'd' ? "true" : "false"));
    if (!fields_.empty()) envelope_.values(event);
    for (const Picked& field : fields_) cells_.push_back(*field.value);
    for (const Value& added : row.subspan(column_count_)) cells_.push_back(added);
    serializer_->write(out, Value::of_list(cells_));
  }

  void add_headers(Batch& batch, const Event& event) override {
    if (!headers_.empty()) envelope_.values(event);
    for (const Picked& header : headers_)
      add_text_header(batch, header.wanted.name, header.schema, *header.value);
  }

  bool write_removal(Buffer& out, const Event& removal, std::string_view last) override {
    // Without a __deleted field to set, the delete would look like a live row.
    if (!member_of(encoding_.to_json(last, scratch_).value_or(""), deleted_field)) return false;
    envelope_.values(removal);
    std::vector<Edit> edits{{.field = deleted_field, .value = Value::of_text("true")}};
    for (const Picked& field : fields_) edits.push_back({.field = field.wanted.name, .value = *field.value});
    return encoding_.rewrite(out, last, edits);
  }

  void consult_registry() override { serializer_->consult_registry(); }

  std::optional<std::string_view> row_in(std::string_view json) const override {
    return is_delete(json) ? std::nullopt : std::optional(json);
  }
  bool is_delete(std::string_view json) const override {
    return marks_deletes_ && member_of(json, deleted_field) == R"("true")";
  }

 private:
  struct Picked {
    const Metadata& wanted;
    Schema schema;
    const Value* value;
  };

  Picked pick(const Metadata& wanted) const {
    auto [schema, value] = envelope_.find(wanted.parent, wanted.field);
    schema.default_value = {};
    return {wanted, named(wanted.name, std::move(schema), true), value};
  }

  const Encoding& encoding_;
  Envelope envelope_;
  std::size_t column_count_;
  bool marks_deletes_;
  std::vector<Picked> fields_;
  std::vector<Picked> headers_;
  std::unique_ptr<Serializer> serializer_;
  std::vector<Value> cells_;
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Layout> make_flat_layout(const Context& context, const RowPlan& plan, const Destination& to) {
  return std::make_unique<FlatLayout>(context, plan, to);
}

}  // namespace tailrace::format
