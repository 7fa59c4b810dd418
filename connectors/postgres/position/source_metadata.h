#pragma once

#include <map>
#include <string>

namespace tailrace::postgres {

// What this source stores in the checkpoint: which server the position belongs to, and what the pipeline made
// there. A field is empty until it is known.
struct SourceMetadata {
  std::string system_id;
  std::string timeline;
  std::string database;
  // The slot and the publication are stored before they are made, so that `drop` finds them after a crash.
  std::string slot;
  bool slot_made = false;
  std::string publication;
  bool publication_made = false;
  std::string publication_oid;
  std::string timeline_begun;  // The LSN at which the timeline forked. Empty for the first timeline.
  std::string address;
  bool on_standby = false;

  static SourceMetadata from(const std::map<std::string, std::string>& stored);
  std::map<std::string, std::string> stored() const;
};

}  // namespace tailrace::postgres
