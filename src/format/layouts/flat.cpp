#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "format/json/json_members.h"
#include "format/layouts/headers.h"
#include "format/layouts/layout.h"
#include "format/values/caster.h"
#include "format/values/releases.h"

namespace tailrace::format {
namespace {

const Cast* cast_of(const FlatSettings& flat, const std::string& field) {
  const auto found = std::ranges::find(flat.casts, field, &Cast::column);
  return found == flat.casts.end() ? nullptr : &*found;
}

class FlatLayout final : public Layout {
 public:
  FlatLayout(const Context& context, const RowPlan& plan, const Destination& to)
      : encoding_(*context.values),
        envelope_(context, plan.table()),
        column_count_(plan.table().columns.size()),
        deleted_field_(context.settings.flat.deleted_field),
        has_boolean_mark_(cast_of(context.settings.flat, deleted_field_) != nullptr),
        marks_deletes_(context.settings.flat.deletes == FlatDeletes::rewrite ||
                       context.settings.flat.deletes == FlatDeletes::rewrite_and_tombstone),
        mark_place_(column_count_ + (context.settings.release >= since::deleted_before_fields
                                         ? 0
                                         : context.settings.flat.fields.size())) {
    const std::span<const Schema> own = plan.columns().first(column_count_);
    std::vector<Schema> fields(own.begin(), own.end());
    for (const Metadata& wanted : context.settings.flat.fields)
      fields.push_back(
          fields_.emplace_back(pick(wanted, cast_of(context.settings.flat, wanted.name))).schema);
    if (marks_deletes_) {
      fields.insert(
          fields.begin() + static_cast<std::ptrdiff_t>(mark_place_),
          optional_field(deleted_field_, has_boolean_mark_ ? SchemaType::boolean : SchemaType::string));
    }
    // Added fields come last, as when Connect's InsertField follows the unwrapping.
    for (const Schema& added : plan.columns().subspan(column_count_)) fields.push_back(added);
    for (const Metadata& wanted : context.settings.flat.headers) headers_.push_back(pick(wanted, nullptr));
    std::set<std::string> names;
    for (const Schema& field : fields) {
      if (names.insert(field.field).second) continue;
      throw Failure(fmt::format("records of {} would have two fields named {}", plan.table().name.dotted(),
                                field.field),
                    "give the one under format.flat.fields another name, or leave the column out");
    }
    serializer_ = encoding_.serializer_for(value_structure(context, to, ".Value", 0, std::move(fields)),
                                           to.topic->name);
  }

  void write_value(Buffer& out, const Event& event) override {
    const Row row = event.op == 'd' ? event.rows.before : event.rows.after;
    const Row own = row.first(column_count_);
    cells_.assign(own.begin(), own.end());
    if (!fields_.empty()) load_envelope(event);
    for (const Picked& field : fields_) cells_.push_back(value_of(field));
    if (marks_deletes_)
      cells_.insert(cells_.begin() + static_cast<std::ptrdiff_t>(mark_place_), mark(event.op == 'd'));
    for (const Value& added : row.subspan(column_count_)) cells_.push_back(added);
    serializer_->write(out, Value::of_list(cells_));
  }

  void add_headers(Batch& batch, const Event& event) override {
    if (!headers_.empty()) envelope_.values(event);
    for (const Picked& header : headers_)
      add_text_header(batch, header.wanted.name, header.schema, *header.value);
  }

  bool write_removal(Buffer& out, const Event& removal, std::string_view last) override {
    load_envelope(removal);
    // Without that field to set, the delete would look like a live row.
    edits_ = {{.field = deleted_field_, .value = mark(true), .is_required = true}};
    for (const Picked& field : fields_)
      edits_.push_back({.field = field.wanted.name, .value = value_of(field)});
    return rewriter_(out, last, edits_);
  }

  void consult_registry() override { serializer_->consult_registry(); }

  std::optional<std::string_view> row_in(std::string_view json) const override {
    return is_delete(json) ? std::nullopt : std::optional(json);
  }
  bool is_delete(std::string_view json) const override {
    const std::string_view found = marks_deletes_ ? member_of(json, deleted_field_).value_or("") : "";
    return found == R"("true")" || found == "true";
  }

 private:
  struct Picked {
    const Metadata& wanted;
    Schema schema;
    const Value* value;
    std::optional<Caster> caster;
  };

  Picked pick(const Metadata& wanted, const Cast* cast) const {
    auto [schema, value] = envelope_.find(wanted.parent, wanted.field);
    schema.default_value = {};
    Picked picked{wanted, named(wanted.name, std::move(schema), true), value};
    if (cast == nullptr) return picked;
    static const Type text{TypeKind::text};
    static const Type number{TypeKind::int64};
    picked.caster.emplace(picked.schema.type == SchemaType::string ? text : number, *cast, Modes());
    picked.schema = picked.caster->schema_for({.nullable = true}, wanted.name);
    return picked;
  }

  void load_envelope(const Event& event) {
    envelope_.values(event);
    arena_.reset();
  }

  // The settings allow only casts that cannot fail.
  Value value_of(const Picked& field) {
    return field.caster && !field.value->is_null() ? field.caster->apply(*field.value, arena_) : *field.value;
  }

  Value mark(bool is_deleted) const {
    return has_boolean_mark_ ? Value::of_boolean(is_deleted) : Value::of_text(is_deleted ? "true" : "false");
  }

  const Encoding& encoding_;
  Envelope envelope_;
  std::size_t column_count_;
  const std::string& deleted_field_;
  bool has_boolean_mark_;
  bool marks_deletes_;
  std::size_t mark_place_;
  std::vector<Picked> fields_;
  std::vector<Picked> headers_;
  std::unique_ptr<Serializer> serializer_;
  Rewriter rewriter_ = encoding_.rewriter();
  std::vector<Value> cells_;
  std::vector<Edit> edits_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Layout> make_flat_layout(const Context& context, const RowPlan& plan, const Destination& to) {
  return std::make_unique<FlatLayout>(context, plan, to);
}

}  // namespace tailrace::format
