#include "routing/outbox_ledger.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

// This alone is stored for an outbox whose hashes are incomplete.
constexpr std::uint64_t incomplete_mark = 0;

bool is_marked_incomplete(const std::vector<std::uint64_t>& stored) {
  return stored.size() == 1 && stored.front() == incomplete_mark;
}

// A basis is stored among the hashes, as a number whose upper 40 bits are all set.
constexpr std::uint64_t mark_bits = ~std::uint64_t{0} << 24U;

std::uint64_t mark_of(std::uint64_t basis) {
  return basis | mark_bits;
}

void note_removal(std::uint64_t row, OutboxNews& news) {
  if (!news.added.empty() && news.added.back() == row) {
    news.added.pop_back();  // Most applications delete a row as soon as they have inserted it.
  } else {
    news.removed.push_back(row);
  }
}

bool is_unasked_read(const Job& job) {
  return job.kind == Job::Kind::backfill && !job.requested;
}

// A table that the state does not list yet is read once it does.
bool is_yet_to_be_read(const TableStates& tables, const TableName& name) {
  const auto entry = tables.find(name);
  return entry == tables.end() || entry->second.snapshot ||
         std::ranges::any_of(entry->second.jobs, is_unasked_read);
}

bool has_read_rows(const TableStates& tables, const TableName& name) {
  const auto entry = tables.find(name);
  if (entry == tables.end()) return false;
  const TableState& table = entry->second;
  return (table.snapshot && table.snapshot->rows_read > 0) ||
         std::ranges::any_of(table.jobs,
                             [](const Job& job) { return is_unasked_read(job) && job.rows_read > 0; });
}

}  // namespace

void OutboxNews::append(const OutboxNews& later) {
  added.insert(added.end(), later.added.begin(), later.added.end());
  removed.insert(removed.end(), later.removed.begin(), later.removed.end());
  is_incomplete = is_incomplete || later.is_incomplete;
}

// The list is stored in pieces, and only those that change are written. So the last hash fills each gap.
void store_outbox_news(const TableName& table, const OutboxNews& news, State& state) {
  if (news.empty()) return;
  std::vector<std::uint64_t>& stored = state.edit_outbox_rows()[table];
  if (news.is_incomplete) stored = std::vector{incomplete_mark};
  if (is_marked_incomplete(stored)) return;
  stored.insert(stored.end(), news.added.begin(), news.added.end());
  OutboxLedger::Counts removed;
  for (const std::uint64_t row : news.removed) ++removed[row];
  for (std::size_t end = stored.size(); end > 0 && !removed.empty(); --end) {
    const auto found = removed.find(stored[end - 1]);
    if (found == removed.end()) continue;
    if (--found->second == 0) removed.erase(found);
    stored[end - 1] = stored.back();
    stored.pop_back();
  }
  if (stored.empty()) state.edit_outbox_rows().erase(table);
}

void OutboxLedger::load(const State& state) {
  const Lock lock(mutex_);
  outboxes_.clear();
  for (const auto& [name, stored] : state.outbox_rows()) {
    if (!state.tables().contains(name) || !is_yet_to_be_read(state.tables(), name)) continue;
    Outbox& outbox = outboxes_[name];
    outbox.has_lost_track = is_marked_incomplete(stored);
    if (outbox.has_lost_track) continue;
    for (const std::uint64_t row : stored) {
      if (row >= mark_bits) {
        outbox.marks.insert(row);
      } else {
        ++outbox.rows[row].sent;
        ++outbox.sent;
      }
    }
  }
}

void OutboxLedger::store(State& state) {
  const Lock lock(mutex_);
  std::erase_if(outboxes_,
                [&](const auto& entry) { return !is_yet_to_be_read(state.tables(), entry.first); });
  const auto is_forgotten = [&](const auto& entry)
                                REQUIRES(mutex_) { return !outboxes_.contains(entry.first); };
  if (std::ranges::any_of(state.outbox_rows(), is_forgotten))
    std::erase_if(state.edit_outbox_rows(), is_forgotten);
}

bool OutboxLedger::awaits_first_read(const TableName& table) const {
  return is_yet_to_be_read(*tables_.get(), table);
}

bool OutboxLedger::has_lost_track(const TableName& table) const {
  const Lock lock(mutex_);
  const auto outbox = outboxes_.find(table);
  return outbox != outboxes_.end() && outbox->second.has_lost_track;
}

void OutboxLedger::note_basis(const TableName& table, std::uint64_t basis, OutboxNews& news) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  const auto mark = [&](std::uint64_t of) {
    if (outbox.marks.insert(mark_of(of)).second) news.added.push_back(mark_of(of));
  };
  if (has_earlier_rows(table, outbox)) mark(earlier_basis);
  mark(basis);
}

void OutboxLedger::require_bases(const TableName& table, const std::vector<std::uint64_t>& known) {
  const auto is_known = [&](std::uint64_t mark) {
    return std::ranges::find(known, mark, mark_of) != known.end();
  };
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  if (has_earlier_rows(table, outbox) ? !is_known(mark_of(earlier_basis))
                                      : !std::ranges::all_of(outbox.marks, is_known))
    outbox = {.is_incomplete = true, .has_lost_track = true};
}

void OutboxLedger::add(const TableName& table, const OutboxRow& row, OutboxNews& news) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  if (!outbox.has_lost_track) {
    if (row.hidden_key == 0) {
      ++outbox.rows[row.hash].sent;
    } else {
      outbox.by_key[row.hidden_key] = row.hash;
    }
    ++outbox.sent;
    make_room(outbox);
  }
  news.is_incomplete = outbox.is_incomplete || outbox.has_lost_track;
  if (!news.is_incomplete) news.added.push_back(row.hash);
}

bool OutboxLedger::remove(const TableName& table, std::uint64_t row, OutboxNews& news) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  const auto found = outbox.rows.find(row);
  if (found == outbox.rows.end()) return false;
  Count& count = found->second;
  if (count.met > 0 && count.met < count.sent) {
    // The read has met only some of these equal rows, and this one may be of either kind.
    outbox = {.is_incomplete = true, .has_lost_track = true};
    news.is_incomplete = true;
    return true;
  }
  --outbox.sent;
  --count.sent;
  count.met = std::min(count.met, count.sent);
  if (count.sent == 0) outbox.rows.erase(found);
  note_removal(row, news);
  return true;
}

bool OutboxLedger::remove_by_key(const TableName& table, std::uint64_t hidden_key, OutboxNews& news) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  if (outbox.is_fetching && outbox.gone.size() < rows_max_) outbox.gone.insert(hidden_key);
  const auto found = outbox.by_key.find(hidden_key);
  if (found == outbox.by_key.end()) return false;
  note_removal(found->second, news);
  outbox.by_key.erase(found);
  --outbox.sent;
  return true;
}

// Any hash that has no key beside it may now be that of no row, and could pass for an unsent one.
void OutboxLedger::doubt(const TableName& table, OutboxNews& news) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  if (outbox.rows.empty() && !outbox.is_fetching) return;
  news.is_incomplete = true;
  forget_met(outbox);
  if (!outbox.rows.empty()) outbox = {.is_incomplete = true, .has_lost_track = true};
}

void OutboxLedger::lose_track(const TableName& table, OutboxNews& news) {
  const Lock lock(mutex_);
  outboxes_[table] = {.is_incomplete = true, .has_lost_track = true};
  news.is_incomplete = true;
}

void OutboxLedger::begin_read(const TableName& table, bool counts_rows) {
  const bool has_uncounted_rows = !counts_rows && has_read_rows(*tables_.get(), table);
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  if (has_uncounted_rows || outbox.is_incomplete) outbox = {.has_lost_track = true};
  for (auto& [row, count] : outbox.rows) count.met = 0;
}

void OutboxLedger::begin_fetch(const TableName& table) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  outbox.is_fetching = true;
  outbox.gone.clear();
}

bool OutboxLedger::is_fetching(const TableName& table) const {
  const Lock lock(mutex_);
  const auto outbox = outboxes_.find(table);
  return outbox != outboxes_.end() && outbox->second.is_fetching;
}

bool OutboxLedger::is_streamed(const TableName& table, std::uint64_t hidden_key) const {
  const Lock lock(mutex_);
  const auto outbox = outboxes_.find(table);
  return outbox != outboxes_.end() &&
         (outbox->second.by_key.contains(hidden_key) || outbox->second.gone.contains(hidden_key));
}

std::uint32_t OutboxLedger::unmet(const TableName& table, std::uint64_t row) const {
  const Lock lock(mutex_);
  const auto outbox = outboxes_.find(table);
  if (outbox == outboxes_.end()) return 0;
  const auto found = outbox->second.rows.find(row);
  return found == outbox->second.rows.end() ? 0 : found->second.sent - found->second.met;
}

OutboxNews OutboxLedger::count_read(const TableName& table, const std::vector<OutboxRow>& rows) {
  const Lock lock(mutex_);
  Outbox& outbox = outboxes_[table];
  OutboxNews news;
  for (const auto& [row, hidden_key] : rows) {
    // The stream has overtaken the read here, so the read's record is dropped.
    if (outbox.by_key.contains(hidden_key) || outbox.gone.contains(hidden_key)) continue;
    Count& count = outbox.rows[row];
    ++count.met;
    for (; count.sent < count.met; ++count.sent, ++outbox.sent) news.added.push_back(row);
    if (!outbox.is_incomplete) continue;
    outbox.sent -= count.met;
    count.sent -= std::exchange(count.met, 0);
    if (count.sent == 0) outbox.rows.erase(row);
  }
  outbox.is_fetching = false;
  make_room(outbox);
  if (outbox.is_incomplete) return {.is_incomplete = true};
  return news;
}

bool OutboxLedger::has_earlier_rows(const TableName& table, const Outbox& outbox) const {
  return outbox.marks.empty() && (outbox.sent > 0 || has_read_rows(*tables_.get(), table));
}

void OutboxLedger::forget_met(Outbox& outbox) {
  outbox.is_incomplete = true;
  for (auto& [row, count] : outbox.rows) {
    outbox.sent -= count.met;
    count.sent -= std::exchange(count.met, 0);
  }
  std::erase_if(outbox.rows, [](const auto& entry) { return entry.second.sent == 0; });
}

// The rows that the read has met matter only if it begins again, so those go first.
void OutboxLedger::make_room(Outbox& outbox) const {
  if (outbox.sent <= rows_max_) return;
  forget_met(outbox);
  if (outbox.sent > rows_max_) outbox = {.is_incomplete = true, .has_lost_track = true};
}

}  // namespace tailrace
