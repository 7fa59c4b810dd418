#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>
#include "state/state.h"

namespace tailrace {

// The state as documents under keys, for a sink that stores each key's latest value: one for the checkpoint,
// one for each table, and an index that counts those. docs/stored-formats.md describes them.

using StateDocuments = std::map<std::string, std::string>;

// Whether these latest values, which may come from only the end of a log, are the whole state. Keys that are
// not the state's are ignored. Throws Failure if the index is damaged or newer than this release.
bool holds_whole_state(const StateDocuments& documents);

// Nothing if there is no trace of a state. Throws Failure if it is damaged, or a part is missing; `place`
// names where it is stored, for that message.
std::optional<State> decode_state(const StateDocuments& documents, const std::string& place);

// Says which documents each commit has to write. For one opened sink.
class StateDocumentWriter {
 public:
  struct Write {
    std::string key;
    std::optional<std::string> value;  // Nothing removes the key.
  };

  // `stored` is the state that the sink held when it was opened.
  explicit StateDocumentWriter(const std::optional<State>& stored) : written_(stored.value_or(State())) {}

  // The checkpoint is the last of them. They must all be committed, or the sink opened again.
  std::vector<Write> writes_for(const State& state);

 private:
  void add_table_writes(const State& state, bool repeats_all, std::vector<Write>& writes);

  State written_;
  std::string written_index_;
  std::optional<std::uint64_t> written_revision_;
  std::size_t commits_since_all_ = 0;
};

}  // namespace tailrace
