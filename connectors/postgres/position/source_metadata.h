#pragma once

#include <map>
#include <string>

namespace tailrace::postgres {

// This source's part of the checkpoint. A field is empty until it is known.
struct Notes {
  std::string system_id;
  std::string timeline;
  std::string database;
  std::string slot;  // Noted before it is made.
  bool slot_made = false;
  std::string publication;  // Likewise.
  bool publication_made = false;
  std::string publication_oid;
  std::string timeline_begun;  // Where it left its parent. The first has none.
  std::string address;
  bool on_standby = false;

  static Notes from(const std::map<std::string, std::string>& stored);
  std::map<std::string, std::string> stored() const;
};

}  // namespace tailrace::postgres
