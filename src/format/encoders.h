#pragma once

#include <memory>

#include "format/layouts/context.h"
#include "format/encoder.h"

namespace tailrace::format {

// One for each kind of table. The context must outlive the encoder.
std::unique_ptr<TableEncoder> make_row_encoder(const Context& context, TablePtr table, const Destination& to);
std::unique_ptr<TableEncoder> make_outbox_encoder(const Context& context, TablePtr table,
                                                  const Destination& to);
std::unique_ptr<TableEncoder> make_message_encoder(const Context& context, TablePtr table,
                                                   const Destination& to);
std::unique_ptr<TableEncoder> make_statement_encoder(const Context& context, TablePtr table,
                                                     const Destination& to);

// For what is only ever inserted, and so has no keys to remove.
class InsertEncoder : public TableEncoder {
 public:
  void encode_removal(const Change&, const PastRecord&, Batch&) final {
    abort_on_broken_invariant("only the records of rows are removed");
  }
};

}  // namespace tailrace::format
