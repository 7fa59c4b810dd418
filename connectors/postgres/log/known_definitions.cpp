#include "postgres/log/known_definitions.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tailrace::postgres {
namespace {

// The one among `columns` that has the name and the type of `wanted`, or null.
const CatalogColumn* find_alike(const std::vector<CatalogColumn>& columns, const CatalogColumn& wanted) {
  const auto found = std::ranges::find(columns, wanted.name, &CatalogColumn::name);
  return found != columns.end() && found->type == wanted.type && found->modifier == wanted.modifier ? &*found
                                                                                                    : nullptr;
}

// Adds the columns' types that the catalog no longer has. Returns whether there were any.
bool restore_dropped_types(StoredDefinition& now, const TypeCatalog& then) {
  const std::size_t count = now.types.types.size();
  for (const CatalogColumn& column : now.columns) {
    for (Oid oid = column.type; !now.types.types.contains(oid) && then.types.contains(oid);)
      oid = (now.types.types[oid] = then.types.at(oid)).inner;
  }
  return now.types.types.size() > count;
}

// The enums whose labels are known and differ from the catalog's.
std::vector<Oid> changed_enums(const TypeCatalog& now, const TypeCatalog& then) {
  std::vector<Oid> changed;
  for (const auto& [oid, type] : then.types) {
    if (!type.labels.empty() && now.types.contains(oid) && now.types.at(oid).labels != type.labels)
      changed.push_back(oid);
  }
  return changed;
}

// Whether a column has another name or type in the log than it had before, and has again today.
bool was_changed_back(const StoredDefinition& logged, const StoredDefinition& then,
                      const CatalogTable& today) {
  const auto is_missing = [&](const CatalogColumn& column) {
    return find_alike(then.columns, column) != nullptr && find_alike(logged.columns, column) == nullptr;
  };
  const auto is_gone = [&](const CatalogColumn& column) {
    return find_alike(today.columns, column) == nullptr;
  };
  return std::ranges::any_of(today.columns, is_missing) && std::ranges::any_of(logged.columns, is_gone);
}

// Columns keep their order. So if today's are in another, one has only the name of a logged column.
bool has_other_order(const StoredDefinition& logged, const CatalogTable& today) {
  int last = 0;
  return std::ranges::any_of(logged.columns, [&](const CatalogColumn& column) {
    const CatalogColumn* named = today.column(column.name);
    return named != nullptr && std::exchange(last, named->number) > named->number;
  });
}

// Whether the last logged column may be a renamed one, whose name a new column has taken since. The order of
// the columns cannot show that of the last.
bool may_have_passed_name_on(const StoredDefinition& logged, const StoredDefinition& then,
                             const CatalogTable& today) {
  const auto is_in = [](const std::vector<CatalogColumn>& columns, const CatalogColumn& column) {
    return std::ranges::count(columns, column.name, &CatalogColumn::name) > 0;
  };
  const auto is_lost = [&](const CatalogColumn& column) { return !is_in(logged.columns, column); };
  return !logged.columns.empty() && !is_in(then.columns, logged.columns.back()) &&
         is_in(today.columns, logged.columns.back()) && std::ranges::any_of(then.columns, is_lost);
}

}  // namespace

void KnownDefinitions::add(const TableName& name, const std::string& id, std::string_view text) {
  const std::optional<Oid> table = parse_integer<Oid>(id);
  if (table && !text.empty() && !tables_.contains(*table)) tables_[*table] = read_definition(name, text);
}

std::string KnownDefinitions::keep(Oid table, const StoredDefinition& definition) {
  std::string text = write_definition(definition, settings_);
  // Only what is stored is kept, so that a restart changes no record.
  tables_[table] = read_definition({}, text);
  return text;
}

std::vector<Oid> KnownDefinitions::inner_types(Oid table) const {
  std::vector<Oid> oids;
  if (!tables_.contains(table)) return oids;
  for (const auto& [oid, type] : tables_.at(table).types.types) {
    if (type.inner != 0) oids.push_back(type.inner);
  }
  return oids;
}

KnownDefinitions::Past KnownDefinitions::restore(StoredDefinition& now, Oid table, const CatalogTable* today,
                                                 std::uint32_t xid, LogServer& server) const {
  if (!tables_.contains(table)) return {};
  const StoredDefinition& then = tables_.at(table);
  Past past{.has_old_types = restore_dropped_types(now, then.types)};
  // The row's own transaction counts too, since it may have passed the name on after it wrote the row.
  past.is_fleeting = today != nullptr &&
                     (was_changed_back(now, then, *today) || lacks_labels_of(now.types, then.types) ||
                      has_other_order(now, *today) ||
                      (may_have_passed_name_on(now, then, *today) &&
                       server.changes_after(xid - 1, table, {}).columns.contains(now.columns.back().name)));
  past.had_newer_key = then.has_newer_key;
  now.was_read_back = now.was_read_back || then.was_read_back;

  // A column that the catalog no longer has in this form can only be as it was. For the others it is asked.
  std::vector<CatalogColumn*> in_doubt;
  for (CatalogColumn& column : now.columns) {
    const CatalogColumn* old = find_alike(then.columns, column);
    if (old == nullptr || old->not_null == column.not_null) continue;
    if (today != nullptr && find_alike(today->columns, column) != nullptr) {
      in_doubt.push_back(&column);
    } else {
      column.not_null = old->not_null;
    }
  }
  const std::vector<Oid> enums = changed_enums(now.types, then.types);
  const bool key_differs = !then.key.empty() && then.key != now.key;
  if (in_doubt.empty() && enums.empty() && !key_differs) return past;

  const LaterChanges later = server.changes_after(xid, table, enums);
  past.until_xid = later.first_xid;
  // The catalog tells only that the column changed later, and not what did. Allowing null is right either
  // way.
  for (CatalogColumn* column : in_doubt) {
    if (later.columns.contains(column->name)) column->not_null = false;
  }
  for (const Oid type : later.enums) {
    now.types.types[type] = then.types.types.at(type);
    past.has_old_types = true;
  }
  if (key_differs && later.has_keys) past.key = then.key;
  return past;
}

}  // namespace tailrace::postgres
