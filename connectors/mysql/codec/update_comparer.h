#pragma once

#include <set>
#include <string>
#include <vector>

#include "mysql/codec/stored_column.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// Finds the columns that updates change, by their bytes. It decodes no value, so its table need not be
// captured. Immutable.
class UpdateComparer {
 public:
  // Throws Failure if the map alone does not give the names and sizes of its columns.
  UpdateComparer(const TableMap& map, const CodecContext& context);

  // Returns the names, in lower case, of the columns that differ in any row of the event. It must have full
  // images. Throws Malformed.
  std::set<std::string> changed_columns(const RowsEvent& update) const;

  // If the table may be system-versioned, the column whose change is the delete of a row. Otherwise empty.
  const std::string& row_end() const { return row_end_; }

 private:
  void take_image(ByteReader& reader, std::vector<std::optional<std::string_view>>& cells) const;

  std::vector<StoredColumn> columns_;
  std::vector<std::string> names_;
  std::size_t json_columns_ = 0;
  std::string row_end_;
};

}  // namespace tailrace::mysql
