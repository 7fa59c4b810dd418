#pragma once

#include <map>
#include "mysql/catalog/catalog_table.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// Tables as they were read when the log had reached `log_end`. For a backlog before that, this is as good as
// asking the server again, which takes 2 ms a table.
struct EarlyCatalog {
  FilePlace log_end;
  std::map<TableName, CatalogTable> tables;
};

}  // namespace tailrace::mysql
