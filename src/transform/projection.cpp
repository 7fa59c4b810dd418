#include "transform/projection.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/error.h"

namespace tailrace {
namespace {

std::vector<std::size_t> chosen_key(const TableSchema& table, const TableRule& rule) {
  if (rule.outbox != nullptr) {
    // Messages name a row by its key, which an outbox's records do not need.
    std::vector<std::size_t> key = table.key;
    std::erase_if(key, [&](std::size_t index) { return rule.hides(table.columns[index].name); });
    return key;
  }
  if (!rule.key) return table.key;
  std::vector<std::size_t> key;
  for (const std::string& name : *rule.key) {
    auto column = std::ranges::find(table.columns, name, &Column::name);
    if (column == table.columns.end())
      column = std::ranges::find_if(table.columns,
                                    [&](const Column& own) { return names_column(name, own.name); });
    if (column == table.columns.end())
      throw Failure(fmt::format("a rule keys {} on {}, which is not among its columns", rule.table, name),
                    "correct the rule's key");
    if (!column->in_old_rows) {
      throw Failure(
          fmt::format("a rule keys {} on {}, which a delete does not carry, so its tombstone would miss",
                      rule.table, name),
          "give the table a replica identity that covers it, such as REPLICA IDENTITY FULL");
    }
    key.push_back(column - table.columns.begin());
  }
  return key;
}

const TableRule::Followed* followed_key_column(const TableSchema& table, const TableRule& rule) {
  if (!rule.followed.empty() && rule.outbox == nullptr) {
    for (const std::string& name : rule.key.value_or(table.key_names())) {
      const TableRule::Followed* followed = rule.find_followed(name);
      const Mask* mask = followed != nullptr ? followed->mask : nullptr;
      if (followed != nullptr &&
          (mask == nullptr || mask->kind == Mask::Kind::redact || mask->kind == Mask::Kind::truncate))
        return followed;
    }
  }
  return nullptr;
}

// Null if the column goes out as it is.
const Mask* mask_for(const Column& column, const TableRule& rule, bool in_key) {
  const Mask* found = rule.mask_of(column.name, Masker::can_cut(column.type));
  if (found == nullptr) return nullptr;
  const Mask::Kind kind = found->kind;
  if (kind == Mask::Kind::truncate && !Masker::can_cut(column.type)) {
    throw Failure(
        fmt::format("a rule truncates {}.{}, which holds neither text nor bytes", rule.table, column.name),
        "hash or redact it");
  }
  if (in_key && (kind == Mask::Kind::truncate || kind == Mask::Kind::redact)) {
    throw Failure(
        fmt::format("a rule masks {}.{} so that different keys would become one", rule.table, column.name),
        "hash it, or give the rule another key");
  }
  return found;
}

}  // namespace

std::optional<Failure> hidden_key_fault(const TableSchema& table, const TableRule& rule) {
  const TableRule::Followed* followed = followed_key_column(table, rule);
  if (followed == nullptr) return std::nullopt;
  return Failure(fmt::format("{} is left out: its key column {} is hidden, since {}", rule.table,
                             followed->column, followed->why),
                 "in a rule for it, hash that column or list it under reveal_columns; or list the table "
                 "under tables.exclude");
}

Projection::Projection(const TablePtr& table, const TableRule& rule, const std::string& hash_key)
    : shown_(table) {
  if (const auto fault = hidden_key_fault(*table, rule)) throw Failure(fault->what(), fault->fix());
  const std::vector<std::size_t> key = chosen_key(*table, rule);
  TableSchema shown = *table;
  shown.columns.clear();
  shown.key = key;
  bool masks = false;
  for (std::size_t index = 0; index < table->columns.size(); ++index) {
    const Column& column = table->columns[index];
    const bool in_key = std::ranges::count(key, index) > 0;
    if (rule.leaves_out(column.name)) {
      if (!in_key) continue;
      throw Failure(fmt::format("a rule leaves out {}.{}, which is part of its key", rule.table, column.name),
                    "mask it with hash, or give the rule another key");
    }
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (key[i] == index) shown.key[i] = cells_.size();
    }
    Cell& cell = cells_.emplace_back(Cell{index});
    if (const Mask* mask = mask_for(column, rule, in_key))
      cell.masker.emplace(*mask, hash_key, column, in_key);
    shown.columns.push_back(cell.masker ? cell.masker->column() : column);
    masks = masks || cell.masker;
  }
  changes_nothing_ = !masks && key == table->key && cells_.size() == table->columns.size();
  if (!changes_nothing_) shown_ = std::make_shared<const TableSchema>(std::move(shown));
}

const Change* Projection::apply(const Change& change) {
  if (changes_nothing_) return &change;
  arena_.reset();
  reread_.clear();
  for (const std::size_t column : change.reread) {
    const auto cell = std::ranges::find(cells_, column, &Cell::from);
    if (cell != cells_.end()) reread_.push_back(cell - cells_.begin());
  }
  change_ = change;
  change_.table = shown_;
  change_.before = apply(change.before);
  change_.after = apply(change.after);
  change_.reread = reread_;
  return &change_;
}

Row Projection::apply(Row row) {
  if (row.empty()) return {};
  const std::span<Value> shown = arena_.values(cells_.size());
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto& [from, masker] = cells_[i];
    shown[i] = masker ? masker->apply(row[from], arena_) : row[from];
  }
  return shown;
}

std::string Projection::key_masks() const {
  std::string marks;
  Arena arena;
  for (const std::size_t index : shown_->key) {
    if (const auto& masker = cells_[index].masker)
      marks += masker->apply(Value::of_text(shown_->columns[index].name), arena).text();
  }
  return marks;
}

}  // namespace tailrace
