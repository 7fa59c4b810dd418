#pragma once

#include <memory>
#include <string>

#include "connector/registry.h"
#include "format/layouts/context.h"
#include "format/encoder.h"
#include "format/keys/key_registry.h"

namespace tailrace {

// How a pipeline's records look. It must outlive all that it makes. Any thread may call.
class Format {
 public:
  // With Avro it needs a registry.
  Format(const std::string& pipeline_name, const FormatSettings& settings, const SourceInfo& source,
         std::unique_ptr<Registry> registry = nullptr);

  std::unique_ptr<TableEncoder> encoder_for(TablePtr table, const Destination& to) const;

  // Each changes one of the batch's records: a row's read, to say that it ends the snapshot;
  void mark_last_read(Batch& batch, Record& read) const;
  // and a row's event, to say that it ends its transaction.
  void mark_commit(Batch& batch, Record& event) const;

  const format::Context& context() const { return context_; }
  // Null with no registry.
  format::KeyRegistry* key_registry() const { return key_registry_.get(); }

 private:
  std::unique_ptr<Registry> registry_;
  std::unique_ptr<format::KeyRegistry> key_registry_;
  format::Context context_;
};

}  // namespace tailrace
