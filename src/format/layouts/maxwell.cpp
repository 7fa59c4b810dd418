#include "format/encodings/json_value.h"
#include "format/json/json_members.h"
#include "format/json/json_text.h"
#include "format/layouts/layout.h"

namespace tailrace::format {
namespace {

constexpr std::string_view offset_member = R"(,"xoffset":)";

std::string_view maxwell_type(char op) {
  if (op == 'r') return "bootstrap-insert";
  if (op == 'c') return "insert";
  return op == 'u' ? "update" : "delete";
}

class MaxwellLayout final : public Layout {
 public:
  explicit MaxwellLayout(const RowPlan& plan)
      : plan_(plan),
        opening_(R"({"database":)" + json_string(plan.table().name.schema) + R"(,"table":)" +
                 json_string(plan.table().name.table) + R"(,"type":)"),
        row_(structure({}, 0, {plan.columns().begin(), plan.columns().end()})) {}

  void write_value(Buffer& out, const Event& event) override {
    write_head(out, event);
    row_.write(out, event.op == 'd' ? event.before() : event.after());
    if (event.op == 'u' && !event.rows.before.empty()) write_old(out, event);
    out.append('}');
  }

  bool write_removal(Buffer& out, const Event& removal, std::string_view last) override {
    const auto row = row_in(last);
    if (!row) return false;
    write_head(out, removal);
    out.append(*row);
    out.append('}');
    return true;
  }

  std::optional<std::string_view> row_in(std::string_view json) const override {
    return is_delete(json) ? std::nullopt : object_in(json, "data");
  }
  bool is_delete(std::string_view json) const override { return member_of(json, "type") == R"("delete")"; }

 private:
  void write_head(Buffer& out, const Event& event) const {
    const Change& change = event.change;
    out.append(opening_);
    write_string(out, maxwell_type(event.op));
    out.append(R"(,"ts":)");
    write_integer(out, change.time_us / 1'000'000);
    if (change.xid != 0) {
      out.append(R"(,"xid":)");
      write_unsigned(out, change.xid);
    }
    if (change.operation != Operation::read) {
      out.append(offset_member);
      write_unsigned(out, change.ordinal);
    }
    out.append(R"(,"data":)");
  }

  // Writes the old values of the columns that are known to have changed.
  void write_old(Buffer& out, const Event& event) const {
    out.append(R"(,"old":{)");
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < event.change.before.size(); ++i) {
      const Value::Kind kind = event.change.before[i].kind();
      if (kind == Value::Kind::absent || kind == Value::Kind::unchanged) continue;
      if (is_same(event.rows.before[i], event.rows.after[i])) continue;
      if (out.size() > start) out.append(',');
      write_string(out, plan_.columns()[i].field);
      out.append(':');
      format::write_value(out, plan_.columns()[i], event.rows.before[i]);
    }
    out.append('}');
  }

  const RowPlan& plan_;
  std::string opening_;
  JsonWriter row_;
};

}  // namespace

std::unique_ptr<Layout> make_maxwell_layout(const RowPlan& plan) {
  return std::make_unique<MaxwellLayout>(plan);
}

void mark_maxwell_commit(Batch& batch, Record& record) {
  // The first match is the member: only names come before it, and a quote in a name is escaped.
  std::string value(batch.view(record.value).value_or(""));
  const std::size_t at = value.find(offset_member);
  if (at == std::string::npos) return;
  value.replace(at, value.find(',', at + 1) - at, R"(,"commit":true)");
  batch.bytes.append(value);
  record.value = batch.slice_from(batch.bytes.size() - value.size());
}

}  // namespace tailrace::format
