#include "postgres/log/shared_keys.h"

#include <algorithm>

#include "base/text.h"

namespace tailrace::postgres {
namespace {

Hash128 hash_of_key(const KeyCursor& key) {
  return hash128(join(key, "\n"));
}

// Whether the table can be asked for the log's text of this column.
bool takes_logged_text(const CatalogColumn& column, const pgoutput::Relation& relation) {
  constexpr Oid int8 = 20;
  constexpr Oid int4 = 23;
  const auto logged = std::ranges::find(relation.columns, column.name, &pgoutput::Relation::Column::name);
  return logged->type == column.type || (logged->type == int4 && column.type == int8);
}

}  // namespace

void SharedKeys::note_new(const KeyCursor& key) {
  constexpr std::size_t suspects_max = 200'000;
  if (suspects_all_) return;
  suspects_.insert(hash_of_key(key));
  suspects_all_ = suspects_.size() > suspects_max;
  if (suspects_all_) suspects_.clear();
}

bool SharedKeys::outlives(const KeyCursor& key, const pgoutput::Relation& relation,
                          const std::vector<std::string>& key_names, LogServer& server) {
  if (!suspects_all_ && !suspects_.contains(hash_of_key(key))) return false;
  for (bool is_fresh = !table_;; is_fresh = true) {
    if (is_fresh) table_ = server.table(relation.oid, Partitions::skip);
    if (!table_) return false;
    const auto index = std::ranges::find(table_->keys, key_names, &CatalogKey::columns);
    if (index == table_->keys.end()) return false;

    RowRequest request{.table = *table_, .key = *index, .is_fresh = is_fresh, .may_wait = false};
    request.keys.push_back(key);
    for (const std::string& name : key_names) {
      request.columns.push_back(*table_->column(name));
      if (!takes_logged_text(request.columns.back(), relation)) return false;
    }
    bool exists = false;
    const RowRequest::Outcome outcome =
        server.read_rows({&request, 1}, [&](const RowRequest&, std::span<const Value>) { exists = true; })
            .front();
    if (outcome == RowRequest::Outcome::done) return exists;
    if (is_fresh || outcome != RowRequest::Outcome::table_changed) return true;
  }
}

}  // namespace tailrace::postgres
