#pragma once

#include <map>
#include <string>

namespace tailrace::postgres {

// What is stored of the publication of inserts. All is empty if the pipeline has none.
struct InsertsMetadata {
  bool made = false;
  std::string oid;
  std::string revision;
  // It cannot be read until the transactions below this id have ended. Then `from` is set.
  std::string awaited_xid;
  std::string from;  // The LSN from which the log is read with it.

  bool operator==(const InsertsMetadata&) const = default;
};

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
  InsertsMetadata inserts;

  static SourceMetadata from(const std::map<std::string, std::string>& stored);
  std::map<std::string, std::string> stored() const;
};

}  // namespace tailrace::postgres
