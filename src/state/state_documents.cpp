#include "state/state_documents.h"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include "base/error.h"
#include "state/state_codec.h"

namespace tailrace {
namespace {

constexpr const char* checkpoint_key = "checkpoint";
constexpr const char* index_key = "tables";
constexpr std::string_view record_key_prefix = "table/";

// The length keeps two names apart even if they contain dots.
std::string record_key(const TableName& name) {
  return fmt::format("{}{}/{}", record_key_prefix, name.schema.size(), name.dotted());
}

// An outbox's hashes may be many, and change with every commit. So they have records of their own.
constexpr std::size_t hashes_per_piece = 1024;

std::string piece_key(const TableName& name, std::size_t piece) {
  return fmt::format("{}outbox/{}/{}/{}", record_key_prefix, piece, name.schema.size(), name.dotted());
}

// Empty past the last.
std::span<const std::uint64_t> piece_of(const OutboxRows& rows, const TableName& name, std::size_t piece) {
  const auto entry = rows.find(name);
  const std::size_t first = piece * hashes_per_piece;
  if (entry == rows.end() || first >= entry->second.size()) return {};
  return std::span(entry->second).subspan(first, std::min(hashes_per_piece, entry->second.size() - first));
}

// Returns how many pieces the outbox has now.
std::size_t add_piece_writes(const TableName& name, const OutboxRows& rows, const OutboxRows& written,
                             bool repeats_all, std::vector<StateDocumentWriter::Write>& writes) {
  std::size_t count = 0;
  for (; !piece_of(rows, name, count).empty(); ++count) {
    const auto hashes = piece_of(rows, name, count);
    if (!repeats_all && std::ranges::equal(hashes, piece_of(written, name, count))) continue;
    State record;
    record.edit_outbox_rows()[name].assign(hashes.begin(), hashes.end());
    writes.push_back({piece_key(name, count), encode_tables(record)});
  }
  for (std::size_t piece = count; !piece_of(written, name, piece).empty(); ++piece)
    writes.push_back({piece_key(name, piece), std::nullopt});
  return count;
}

bool is_table_record(const StateDocuments::value_type& document) {
  return document.first.starts_with(record_key_prefix);
}

// What is remembered of hidden columns and of keys outlasts a table, and an outbox's rows may precede it. So
// a name may be in any of four maps.
std::set<TableName> recorded_names(const State& state) {
  std::set<TableName> names;
  for (const auto& [name, table] : state.tables()) names.insert(names.end(), name);
  for (const auto& [name, hidden] : state.hidden()) names.insert(name);
  for (const auto& [name, form] : state.key_pins().forms) names.insert(name);
  for (const auto& [name, rows] : state.outbox_rows()) names.insert(name);
  return names;
}

// Makes the entry of `to` what it is in `from`, and returns whether that changed it.
template <typename Map>
bool copy_entry(const TableName& name, const Map& from, Map& to) {
  const auto entry = from.find(name);
  if (entry == from.end()) return to.erase(name) > 0;
  const auto [copy, is_new] = to.insert(*entry);
  if (!is_new && copy->second == entry->second) return false;
  copy->second = entry->second;
  return true;
}

bool copy_record(const TableName& name, const State& from, State& to) {
  const bool table = copy_entry(name, from.tables(), to.edit_tables());
  const bool hidden = copy_entry(name, from.hidden(), to.edit_hidden());
  const bool form = copy_entry(name, from.key_pins().forms, to.edit_key_pins().forms);
  return table || hidden || form;
}

}  // namespace

bool holds_whole_state(const StateDocuments& documents) {
  if (!documents.contains(checkpoint_key) || !documents.contains(index_key)) return false;
  State unused;
  return std::cmp_equal(add_tables(documents.at(index_key), unused),
                        std::ranges::count_if(documents, is_table_record));
}

std::optional<State> decode_state(const StateDocuments& documents, const std::string& place) {
  if (!documents.contains(checkpoint_key) && !documents.contains(index_key) &&
      std::ranges::none_of(documents, is_table_record))
    return std::nullopt;
  if (!holds_whole_state(documents)) {
    throw Failure(
        fmt::format("{} holds only a part of the stored state", place),
        "records were deleted from it: remove it and the pipeline's slot to start again with a snapshot");
  }
  State state = decode_tables(documents.at(index_key));
  for (const auto& document : documents) {
    if (is_table_record(document)) add_tables(document.second, state);
  }
  state.checkpoint = decode_checkpoint(documents.at(checkpoint_key));
  return state;
}

std::vector<StateDocumentWriter::Write> StateDocumentWriter::writes_for(const State& state) {
  // Everything is repeated now and then, so that a reader finds the whole state near the end of a long log.
  // The first commit repeats it too, which also splits the single table list of version 1.
  constexpr std::size_t commits_between_repeats_min = 1000;
  const bool repeats_all = !written_revision_ || ++commits_since_all_ >= std::max(commits_between_repeats_min,
                                                                                  state.tables().size());
  if (repeats_all) commits_since_all_ = 0;
  std::vector<Write> writes;
  if (repeats_all || written_revision_ != state.tables_revision())
    add_table_writes(state, repeats_all, writes);
  written_revision_ = state.tables_revision();
  writes.push_back({checkpoint_key, encode_checkpoint(state.checkpoint)});
  return writes;
}

void StateDocumentWriter::add_table_writes(const State& state, bool repeats_all, std::vector<Write>& writes) {
  const std::set<TableName> names = recorded_names(state);
  const std::set<TableName> written_names = recorded_names(written_);
  std::size_t pieces = 0;
  const auto write_pieces = [&](const TableName& name) {
    pieces += add_piece_writes(name, state.outbox_rows(), written_.outbox_rows(), repeats_all, writes);
    copy_entry(name, state.outbox_rows(), written_.edit_outbox_rows());
  };
  for (const TableName& name : written_names) {
    if (names.contains(name)) continue;
    write_pieces(name);
    copy_record(name, state, written_);
    writes.push_back({record_key(name), std::nullopt});
  }
  for (const TableName& name : names) {
    write_pieces(name);
    if (!copy_record(name, state, written_) && !repeats_all && written_names.contains(name)) continue;
    State record;
    copy_record(name, state, record);
    writes.push_back({record_key(name), encode_tables(record)});
  }
  std::string index = encode_table_index(state.key_pins(), names.size() + pieces);
  if (repeats_all || index != written_index_) writes.push_back({index_key, index});
  written_index_ = std::move(index);
}

}  // namespace tailrace
