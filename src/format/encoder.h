#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/interface.h"
#include "config/settings.h"
#include "model/batch.h"
#include "model/change.h"

namespace tailrace {

// A change that can have no record, since the format cannot represent one of its values. The message names
// table, key and column.
class BadRecord : public Failure {
 public:
  using Failure::Failure;
};

// Or since its topic would refuse it.
class TooLarge : public BadRecord {
 public:
  using BadRecord::BadRecord;
};

struct DeadLetter {
  // What `topic` got of the change all the same.
  enum class Delivered : std::uint8_t { nothing, without_old_row, removal };

  const Change& change;
  const Topic& topic;
  const BadRecord& fault;
  Delivered delivered = Delivered::nothing;
};

// A record that a topic holds. Anyone may have written it.
struct PastRecord {
  int partition = 0;
  std::int64_t offset = 0;
  std::string_view key;
  std::optional<std::string_view> value;
};

// Turns the changes of one table, in one shape, into records. One thread at a time may call.
class TableEncoder : public Interface {
 public:
  // Appends the change's records: one, or with a tombstone two, or for a changed key three.
  // If it throws BadRecord, the batch is as it was.
  virtual void encode(const Change& change, Batch& batch) = 0;

  // Short, stable across releases, and different for two encoders that would give one key different bytes.
  // Empty if the table has no key.
  virtual std::string key_signature() const = 0;

  // Appends a delete of the row that `last` left its key with, and a tombstone, both for its partition.
  // `cause` gives the event its time and origin.
  virtual void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) = 0;

  // Fills `digests`, which has one for each column, from the row in a record's value: a hash of its name and
  // value; for a column that the record lacks 0, or with `lacking_is_null` that of null. False if the record
  // holds no whole row.
  virtual bool digest_columns(std::string_view value, bool lacking_is_null,
                              std::span<std::uint64_t> digests) = 0;
};

// An output format. Any thread may call.
class Format : public Interface {
 public:
  // `topic` must outlive the encoder's records.
  virtual std::unique_ptr<TableEncoder> encoder_for(TablePtr table, const Topic& topic) const = 0;

  // Marks one of the batch's records, which is a read, as the end of the snapshot.
  virtual void mark_last_read(Batch& batch, const Record& read) const = 0;

  virtual void write_dead_letter(Buffer& out, const DeadLetter& letter) const = 0;

  // The part of a key that tells a person which row it is.
  virtual std::string_view key_text(std::string_view key) const = 0;
};

std::unique_ptr<Format> make_format(const std::string& pipeline_name, const FormatSettings& settings,
                                    const SourceInfo& source);

}  // namespace tailrace
