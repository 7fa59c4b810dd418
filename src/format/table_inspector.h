#pragma once

#include <span>

#include "format/encodings/json_value.h"
#include "format/table_form.h"

namespace tailrace::format {

// Sets the records that a topic holds beside the rows of one table, in one shape. It writes no value, and so
// registers no schema for one. One thread at a time may call.
class TableInspector {
 public:
  TableInspector(const Context& context, TablePtr table, const Destination& to);

  // False for a tombstone, and for a delete where no tombstone would follow it, unless that holds a hidden
  // value.
  bool is_live(const PastRecord& record);
  // False for any delete.
  bool has_row(const PastRecord& record);

  // Whether it has a field that Destination::secrecy hides. With `surely`, and in a delete, which is not
  // written again from its row, a field whose value is blank or looks masked does not count.
  bool holds_hidden(const PastRecord& record, bool surely = false);

  // Fills `digests`, which has one for each column, from the row in a record's value: a hash of its name and
  // value; for a column that the record lacks 0, or with `lacking_is_null` that of null. False if the record
  // holds no whole row, or a hidden field that no column accounts for.
  bool digest_record(std::string_view value, bool lacking_is_null, std::span<std::uint64_t> digests);

  // The same for the record that a read would make. Returns its key, which lasts until the next call. Both
  // throw BadRecord; the second looks at the key of a delete alone.
  std::string_view digest_row(const Change& read, std::span<std::uint64_t> digests);
  std::string_view key_of(const Change& removal);

  // The key that a row with the values in `old` gets, if there can be such a row. It lasts as those do.
  std::optional<std::string_view> key_like(std::string_view old);

  // The part of a key that tells a person which row it is. It lasts until this is next called.
  std::string_view key_text(std::string_view key) {
    return context_.keys->to_json(key, key_json_).value_or(key);
  }

  // Throws Error if the registry would not take the schema of the values, or has lost that of the keys.
  void consult_registry() {
    consult_registry_on_keys();
    form_.layout->consult_registry();
  }

  void consult_registry_on_keys() {
    if (form_.keys) form_.keys->consult_registry();
  }

  std::size_t column_count() const { return names_.size(); }

 private:
  std::string_view write_key(Row row);

  const Context& context_;
  TableForm form_;
  std::vector<std::string> names_;  // As JSON strings.
  std::vector<JsonWriter> writers_;
  Buffer json_;
  Buffer key_json_;
  Batch key_;
};

}  // namespace tailrace::format
