#include "routing/borrowed_key.h"

#include <algorithm>
#include <utility>
#include "format/values/row_description.h"

namespace tailrace {
namespace {

class BorrowedKeyEncoder final : public TableEncoder {
 public:
  BorrowedKeyEncoder(TablePtr table, std::unique_ptr<TableEncoder> inner)
      : table_(std::move(table)), inner_(std::move(inner)) {}

  void encode(const Change& change, Batch& batch) override {
    if (change.after.empty()) return;
    Change keyed = change;
    keyed.table = table_;
    cells_.assign(change.after.begin(), change.after.end());
    keyed.after = cells_;
    for (std::size_t i = 0; i < cells_.size(); ++i)
      cells_[i] = format::known_value(change.after, change.before, i);
    if (std::ranges::any_of(table_->key, [&](std::size_t i) { return cells_[i].is_null(); })) return;
    const auto stays = [&](std::size_t i) { return is_same(change.before[i], cells_[i]); };
    if (!change.before.empty() && !std::ranges::all_of(table_->key, stays)) {
      keyed.operation = Operation::insert;
      keyed.before = {};
    }
    inner_->encode(keyed, batch);
  }

  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override {
    inner_->encode_removal(cause, last, batch);
  }

 private:
  TablePtr table_;
  std::unique_ptr<TableEncoder> inner_;
  std::vector<Value> cells_;
};

}  // namespace

TablePtr keyed_by(const TableSchema& table, const std::vector<std::string>& columns) {
  TableSchema keyed = table;
  keyed.key.clear();
  keyed.key_is_secondary = false;
  for (const std::string& name : columns) {
    const auto column = std::ranges::find(keyed.columns, name, &Column::name);
    if (column == keyed.columns.end()) return nullptr;
    column->nullable = false;
    keyed.key.push_back(column - keyed.columns.begin());
  }
  return std::make_shared<const TableSchema>(std::move(keyed));
}

std::unique_ptr<TableEncoder> with_borrowed_key(TablePtr table, std::unique_ptr<TableEncoder> inner) {
  return std::make_unique<BorrowedKeyEncoder>(std::move(table), std::move(inner));
}

}  // namespace tailrace
