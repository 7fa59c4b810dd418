#pragma once

#include <map>
#include "mysql/catalog/catalog_table.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// The tables' definitions as the preflight read them, when the log had reached `log_end`. For events before
// that place, the log reader uses these in place of asking the server again, which takes 2 ms a table.
struct EarlyCatalog {
  FilePlace log_end;
  std::map<TableName, CatalogTable> tables;
};

}  // namespace tailrace::mysql
