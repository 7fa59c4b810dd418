#include "routing/outbox_ledger.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"

namespace tailrace {
namespace {

// A commit that adds a row writes all that are stored, so few are.
constexpr std::size_t stored_rows_max = 5000;
constexpr std::size_t held_rows_max = 1'000'000;

// A table that the state does not list yet is read once it does.
bool awaits_first_read(const TableStates& tables, const TableName& name) {
  const auto entry = tables.find(name);
  if (entry == tables.end() || entry->second.snapshot) return true;
  return std::ranges::any_of(
      entry->second.jobs, [](const Job& job) { return job.kind == Job::Kind::backfill && !job.requested; });
}

// Of the row's key, or of all of it if the table has none.
std::uint64_t hash_of(const TableSchema& table, Row row) {
  std::string identity;
  for (const std::size_t index : table.key) append_identity(identity, row[index]);
  if (table.key.empty()) append_identity(identity, Value::of_list(row));
  return hash64(identity);
}

}  // namespace

class OutboxLedger::Encoder final : public TableEncoder {
 public:
  Encoder(OutboxLedger& ledger, std::unique_ptr<TableEncoder> inner)
      : ledger_(ledger), inner_(std::move(inner)) {}

  void encode(const Change& change, Batch& batch) override {
    const TableSchema& table = *change.table;
    is_needed_ = is_needed_ && awaits_first_read(*ledger_.tables_.get(), table.name);
    if (is_needed_ && change.operation == Operation::read &&
        ledger_.has(table.name, hash_of(table, change.after)))
      return;
    inner_->encode(change, batch);
    if (!is_needed_) return;
    if (change.operation == Operation::insert) ledger_.note(table.name, hash_of(table, change.after));
    if (change.operation == Operation::remove) ledger_.forget(table.name, hash_of(table, change.before));
  }

  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override {
    inner_->encode_removal(cause, last, batch);
  }

 private:
  OutboxLedger& ledger_;
  std::unique_ptr<TableEncoder> inner_;
  bool is_needed_ = true;
};

std::unique_ptr<TableEncoder> OutboxLedger::guard(std::unique_ptr<TableEncoder> encoder,
                                                  const TableSchema& table, const TableRule& rule) {
  const auto is_hidden = [&](const std::string& column) { return rule.hides(column); };
  if (table.key.empty() ? rule.hides_any() : std::ranges::any_of(table.key_names(), is_hidden))
    return encoder;
  return std::make_unique<Encoder>(*this, std::move(encoder));
}

void OutboxLedger::load(const State& state) {
  const Lock lock(mutex_);
  sent_.clear();
  for (const auto& [name, rows] : state.outbox_rows()) {
    if (state.tables().contains(name)) sent_[name].rows.insert(rows.begin(), rows.end());
  }
}

void OutboxLedger::store(State& state) {
  const Lock lock(mutex_);
  std::erase_if(sent_, [&](const auto& entry) { return !awaits_first_read(state.tables(), entry.first); });
  const auto is_forgotten = [&](const auto& entry) REQUIRES(mutex_) { return !sent_.contains(entry.first); };
  if (std::ranges::any_of(state.outbox_rows(), is_forgotten))
    std::erase_if(state.edit_outbox_rows(), is_forgotten);
  for (auto& [name, sent] : sent_) {
    if (!sent.has_news) continue;
    if (sent.rows.size() <= stored_rows_max) {
      std::vector<std::uint64_t>& stored = state.edit_outbox_rows()[name];
      stored.assign(sent.rows.begin(), sent.rows.end());
      std::ranges::sort(stored);
      sent.has_news = false;
    } else if (!std::exchange(sent.has_warned, true)) {
      log::warning(
          "the outbox {} has gained over {} rows during its first read: a restart before that ends would "
          "send some twice, with the same id",
          printable(name.dotted()), stored_rows_max);
    }
  }
}

void OutboxLedger::note(const TableName& table, std::uint64_t row) {
  const Lock lock(mutex_);
  Sent& sent = sent_[table];
  if (sent.rows.size() < held_rows_max) sent.rows.insert(row);
  sent.has_news = true;
}

void OutboxLedger::forget(const TableName& table, std::uint64_t row) {
  const Lock lock(mutex_);
  if (const auto sent = sent_.find(table); sent != sent_.end()) sent->second.rows.erase(row);
}

bool OutboxLedger::has(const TableName& table, std::uint64_t row) {
  const Lock lock(mutex_);
  const auto sent = sent_.find(table);
  return sent != sent_.end() && sent->second.rows.contains(row);
}

}  // namespace tailrace
