#pragma once

#include <memory>

#include "format/encoder.h"
#include "format/layouts/context.h"

namespace tailrace::format {

// Format::encoder_for() picks one of these by the kind of table. The context must outlive the encoder.
std::unique_ptr<TableEncoder> make_row_encoder(const Context& context, TablePtr table, const Destination& to);
std::unique_ptr<TableEncoder> make_outbox_encoder(const Context& context, TablePtr table,
                                                  const Destination& to);
std::unique_ptr<TableEncoder> make_message_encoder(const Context& context, TablePtr table,
                                                   const Destination& to);
std::unique_ptr<TableEncoder> make_statement_encoder(const Context& context, TablePtr table,
                                                     const Destination& to);

// The base of encoders whose records are never deleted: those of an outbox, of messages and of statements.
class InsertEncoder : public TableEncoder {
 public:
  void encode_removal(const Change&, const PastRecord&, Batch&) final {
    abort_on_broken_invariant("only the records of rows are removed");
  }
};

}  // namespace tailrace::format
