#pragma once

#include <optional>
#include <string>

#include "format/encoder.h"
#include "format/json_value.h"
#include "format/past_event.h"
#include "format/row_plan.h"
#include "format/schema_wrapper.h"
#include "format/source_block.h"

namespace tailrace::format {

// Debezium's change events in JSON, as docs/events.md describes them.
class DebeziumJsonEncoder final : public TableEncoder {
 public:
  DebeziumJsonEncoder(const std::string& pipeline_name, const FormatSettings& settings,
                      const SourceInfo& source, TablePtr table, const Topic& topic);

  void encode(const Change& change, Batch& batch) override;
  std::string key_signature() const override { return key_signature_; }
  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override;
  bool digest_columns(std::string_view value, bool lacking_is_null,
                      std::span<std::uint64_t> digests) override;

 private:
  struct Key {
    Slice whole;
    Slice payload;  // The part of it that is not schema.
  };

  // What the records of one change have in common.
  struct Event {
    const Change& change;
    ConvertedRows rows;
    std::int64_t now_ns;
  };

  void encode_update(const Event& event, Batch& batch);
  void encode_key_change(const Event& event, const Key& old_key, const Key& new_key, Batch& batch);
  Key write_key(Row row, Batch& batch);
  Slice write_envelope(const Event& event, char op, Batch& batch);
  void write_envelope_end(const Change& change, char op, std::int64_t now_ns, Buffer& out);
  void name_reread_columns(const Change& change, Batch& batch) const;

  const Topic& topic_;
  RowPlan plan_;
  JsonObjectWriter key_writer_;
  JsonObjectWriter row_writer_;
  SourceBlockWriter source_writer_;
  std::optional<SchemaWrapper> wrapper_;  // Present if records carry their schemas.
  bool keyed_;
  std::string key_signature_;
  std::optional<ColumnDigester> digester_;  // Made when first needed.
};

}  // namespace tailrace::format
