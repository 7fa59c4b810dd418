#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include "mysql/codec/update_comparer.h"
#include "mysql/log/log_server.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

// Finds the tables whose rows a foreign key may have changed. InnoDB carries out such actions without logging
// them, so they are inferred from the changes of the parents, which need not be captured. Throws Malformed.
class Cascades {
 public:
  explicit Cascades(LogServer& server) : server_(&server) {}

  // `read_at` is a place that the log had not passed when the last of the graph was read.
  void begin_with(ForeignKeyGraph graph, FilePlace read_at);
  // From now on it watches over this table too.
  void watch(const TableName& table);
  // The catalog shows this table's foreign keys. They may have been locked when they were last asked for.
  void retry_if_hidden(const TableName& table);

  // Call these for each group, and then for each of its table maps and row events, whatever their table.
  void begin_group();
  void take(const Event& event) {
    if (!graph_.is_idle() || !outdated_.empty()) inspect(event);
  }
  // Call it for each statement that has taken effect, before watch() for its tables. It ended at `end`.
  void follow(const Statement& statement, const FilePlace& end);

  // Returns the tables that were found since the last call. They need not be captured.
  std::set<TableName> take_reached() { return std::exchange(reached_, {}); }

 private:
  // A table that the log has shown.
  struct Mapped {
    TableName name;
    bool is_parent = false;
    bool cascades_updates = false;
    bool is_referenced = false;  // MySQL's table map says that some foreign key refers to it.
    std::string shape;           // If it is a parent: its table map, without the table's id.
    std::optional<UpdateComparer> comparer;
  };

  void inspect(const Event& event);
  void refresh();
  void take_map(const Event& event);
  void take_rows(const Event& event, const Mapped& table);
  static RowEffect effect_of_update(const RowsEvent& rows, const Mapped& table);
  void follow_hidden(const Mapped& table, bool deletes);

  LogServer* server_;
  ForeignKeyGraph graph_;
  FilePlace read_at_;
  std::set<TableName> outdated_;                       // Their foreign keys must be read before the next row.
  std::map<std::string, Mapped, std::less<>> tables_;  // By the bytes that name a table in its maps.
  std::vector<std::pair<std::uint64_t, Mapped*>> mapped_;  // The present statement's tables, with their ids.
  std::set<TableName> reached_;
  std::string scratch_;
};

}  // namespace tailrace::mysql
