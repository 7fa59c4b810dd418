#pragma once

#include <memory>
#include <optional>

#include "format/layouts/destination.h"
#include "format/layouts/envelope.h"

namespace tailrace::format {

// The value of a table's records under one format.type. One thread at a time may call.
class Layout : public Interface {
 public:
  virtual void write_value(Buffer& out, const Event& event) = 0;
  // For the batch's last record, which may be the tombstone after the event.
  virtual void add_headers(Batch& /*batch*/, const Event& /*event*/) {}
  // Appends the value of `removal`, which has no rows, made from that of the key's last record. False, having
  // appended nothing, if that one holds no row.
  virtual bool write_removal(Buffer& out, const Event& removal, std::string_view last) = 0;
  virtual void consult_registry() {}

  // The row that a value, as plain JSON, leaves its key with.
  virtual std::optional<std::string_view> row_in(std::string_view json) const = 0;
  virtual bool is_delete(std::string_view json) const = 0;
};

// The context and the plan must outlive the layout.
std::unique_ptr<Layout> make_debezium_layout(const Context& context, const RowPlan& plan,
                                             const Destination& to);
std::unique_ptr<Layout> make_flat_layout(const Context& context, const RowPlan& plan, const Destination& to);
std::unique_ptr<Layout> make_maxwell_layout(const RowPlan& plan);

// Changes one of a batch's records to say that its transaction ends with it.
void mark_maxwell_commit(Batch& batch, Record& record);

}  // namespace tailrace::format
