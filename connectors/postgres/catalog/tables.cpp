#include "postgres/catalog/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

constexpr const char* list_query = R"(
  SELECT c.oid, nspname, relname, relispartition FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  ORDER BY nspname, relname)";

// Lists each table, and its partitions at any depth.
constexpr const char* family_clause = R"(
  WITH RECURSIVE family (root, oid, links) AS (
    SELECT oid, oid, '' FROM pg_class WHERE oid = ANY ({})
    UNION ALL
    SELECT root, inhrelid, concat(links, '/', i.xmin) FROM family JOIN pg_inherits i ON inhparent = family.oid
      JOIN pg_class c ON c.oid = inhrelid AND relispartition))";

constexpr const char* roots_clause = R"(
  WITH family (root, oid, links) AS (SELECT oid, oid, '' FROM unnest({}) oid))";

// To truncate a table, make it UNLOGGED, write to it and make it LOGGED takes eight commands, as the server
// counts them. An xmax overwrites that count.
constexpr const char* members_query = R"(
  SELECT root, links, c.oid, nspname, relname, relkind, relpersistence, relreplident, relfilenode,
    reltoastrelid, relnatts, CASE WHEN c.xmax = 0 AND c.cmin::text::int8 < 6 THEN c.xmin ELSE '0' END AS simple_xid,
    greatest(reltuples::int8, pg_stat_get_live_tuples(c.oid)) AS rows, pg_has_role(relowner, 'USAGE') AS owned,
    has_schema_privilege(n.oid, 'USAGE') IS NOT FALSE AS usable, row_security_active(c.oid) AS row_security,
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate) AS deferred
  FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace ORDER BY root, c.oid)";

// A default refers to no column, so pg_get_expr is given no table, and takes no lock. A privilege is null if
// its object has just been dropped. That counts as granted, so that no needless GRANT is advised.
constexpr const char* columns_query = R"(
  SELECT attrelid, attname, attnum, atttypid, atttypmod, typtype = 'd' AS is_domain, attcollation,
    CASE WHEN typtype <> 'd' THEN format_type(atttypid, atttypmod) ELSE (
      WITH RECURSIVE under (type, modifier, depth) AS (
        SELECT atttypid, atttypmod, 0
        UNION ALL SELECT typbasetype, typtypmod, depth + 1 FROM under JOIN pg_type d ON d.oid = type AND d.typtype = 'd')
      SELECT format_type(type, modifier) FROM under ORDER BY depth DESC LIMIT 1) END AS base_type_sql,
    attnotnull, attgenerated, CASE WHEN attgenerated = '' THEN pg_get_expr(adbin, 0) END AS default_sql,
    has_column_privilege(attrelid, attnum, 'SELECT') IS NOT FALSE AS readable, atthasmissing, a.xmin,
    CASE WHEN age(a.xmin) >= 0 THEN a.xmin ELSE '0' END AS altered_by,
    hashtext(ROW(atttypid, atttypmod, attcollation, attnotnull, d.oid, atthasmissing, attidentity, attgenerated,
                 attacl, attstattarget, attstorage, attoptions)::text) AS traits
  FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid = ANY ({}) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum)";

constexpr const char* keys_query = R"(
  SELECT indrelid, indexrelid, indisprimary, indisreplident, attname,
    coalesce((SELECT min(oid) FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid
                AND contype IN ('p', 'u')), indexrelid) AS key_oid,
         (SELECT CASE WHEN age(made) >= 0 THEN made ELSE '0' END FROM coalesce(
            (SELECT xmin FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid
             AND contype IN ('p', 'u') LIMIT 1), pg_index.xmin) made) AS made_by,
    bool_and(attnotnull AND opcdefault AND part.collation_oid = attcollation) OVER (PARTITION BY indexrelid) AS usable,
    coalesce((SELECT nspname FROM pg_amop JOIN pg_am am ON am.oid = amopmethod AND amname = 'btree'
              JOIN pg_operator o ON o.oid = amopopr JOIN pg_namespace n ON n.oid = oprnamespace
              WHERE amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype
                AND amopstrategy = 5), 'pg_catalog') AS operator_schema
  FROM pg_index,
    unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) WITH ORDINALITY part (number, class, collation_oid, place)
    JOIN pg_opclass class ON class.oid = part.class, pg_attribute
  WHERE indrelid = ANY ({}) AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    AND place <= indnkeyatts AND attrelid = indrelid AND attnum = part.number
  ORDER BY indrelid, indisprimary DESC, indisreplident DESC, indexrelid, place)";

Result query_for(Connection& connection, std::string_view query, std::span<const Oid> oids) {
  // The log reader asks about one table at a time, and planning takes five times as long as running, so that
  // form is prepared.
  if (oids.size() == 1)
    return connection.query_prepared(fmt::format(fmt::runtime(query), "ARRAY[$1]"), oids[0]);
  return connection.query(fmt::format(fmt::runtime(query), sql::oid_array(oids)));
}

TableName table_name_in(const ResultRow& row) {
  return {row.text("nspname"), row.text("relname")};
}

std::map<Oid, std::vector<CatalogKey>> load_keys(Connection& connection, std::span<const Oid> oids) {
  std::map<Oid, std::vector<CatalogKey>> keys;
  Oid index = 0;
  for (const ResultRow& row : query_for(connection, keys_query, oids)) {
    if (!row.flag("usable") && !row.flag("indisprimary") && !row.flag("indisreplident")) continue;
    std::vector<CatalogKey>& of_table = keys[row.oid("indrelid")];
    if (std::exchange(index, row.oid("indexrelid")) != row.oid("indexrelid")) {
      of_table.push_back({.primary = row.flag("indisprimary"),
                          .identity = row.flag("indisreplident"),
                          .oid = row.oid("key_oid"),
                          .made_by = row.oid("made_by")});
    }
    of_table.back().columns.push_back(row.text("attname"));
    of_table.back().operator_schemas.push_back(row.text("operator_schema"));
  }
  return keys;
}

CatalogLeaf leaf_from(const ResultRow& row, const std::vector<CatalogKey>& keys) {
  const char identity = row.letter("relreplident");
  CatalogLeaf leaf{.oid = row.oid("oid"),
                   .name = table_name_in(row),
                   .file = row.oid("relfilenode"),
                   .links = row.text("links"),
                   .logged = row.letter("relkind") == 'r' && row.letter("relpersistence") == 'p',
                   .full_identity = identity == 'f',
                   .rows_estimated = static_cast<std::uint64_t>(row.integer("rows")),
                   .toast = row.oid("reltoastrelid"),
                   .simple_xid = row.oid("simple_xid")};
  for (const CatalogKey& key : keys) {
    if ((identity == 'd' && key.primary) || (identity == 'i' && key.identity)) leaf.identity = key.columns;
  }
  return leaf;
}

}  // namespace

void read_consistently(Connection& connection, const std::function<void()>& read) {
  constexpr int tries_max = 10;
  for (int tries = 1;; ++tries) {
    try {
      connection.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = 200");
      read();
      connection.query("COMMIT");
      return;
    } catch (const ServerError& error) {
      if (!(error.is_catalog_race() || error.is_lock_wait()) || tries == tries_max) throw;
      log::debug("reading the catalog again: {}", error.what());
      connection.query("ROLLBACK");
    }
  }
}

std::vector<ListedTable> list_tables(Connection& connection) {
  std::vector<ListedTable> tables;
  for (const ResultRow& row : connection.query(list_query)) {
    tables.push_back({row.oid("oid"), table_name_in(row), row.flag("relispartition")});
  }
  return tables;
}

const CatalogColumn* CatalogTable::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &CatalogColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<ColumnId> CatalogTable::column_ids() const {
  std::vector<ColumnId> ids;
  ids.reserve(columns.size());
  for (const CatalogColumn& own : columns) ids.push_back({own.name, own.number});
  return ids;
}

bool CatalogTable::logs_old(const std::string& column_name) const {
  return std::ranges::all_of(leaves, [&](const CatalogLeaf& leaf) {
    return leaf.full_identity || std::ranges::count(leaf.identity, column_name) > 0;
  });
}

bool CatalogTable::is_secondary_key(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(keys, names, &CatalogKey::columns);
  return found != keys.end() && !found->primary && !found->identity;
}

const CatalogKey* CatalogTable::key(const std::vector<std::string>& used_so_far) const {
  if (keys.empty()) return nullptr;
  const auto used = std::ranges::find(keys, used_so_far, &CatalogKey::columns);
  return keys.front().primary || keys.front().identity || used == keys.end() ? &keys.front() : &*used;
}

std::map<Oid, CatalogTable> load_tables(Connection& connection, std::span<const Oid> oids,
                                        Partitions partitions) {
  const std::string clause = partitions == Partitions::load ? family_clause : roots_clause;
  const Result family = query_for(connection, clause + members_query, oids);
  std::vector<Oid> members;
  for (const ResultRow& row : family) members.push_back(row.oid("oid"));
  auto keys = load_keys(connection, members);

  std::map<Oid, CatalogTable> tables;
  for (const ResultRow& row : family) {
    CatalogTable& table = tables[row.oid("root")];
    const Oid oid = row.oid("oid");
    if (row.letter("relkind") != 'p') table.leaves.push_back(leaf_from(row, keys[oid]));
    if (oid != row.oid("root")) continue;
    table.oid = oid;
    table.name = table_name_in(row);
    table.partitioned = row.letter("relkind") == 'p';
    table.owned = row.flag("owned");
    table.schema_usable = row.flag("usable");
    table.row_security = row.flag("row_security");
    table.deferrable_primary_key = row.flag("deferred");
    table.keys = keys[oid];
    table.last_column_number = static_cast<int>(row.integer("relnatts"));
  }
  for (const ResultRow& row : query_for(connection, columns_query, oids)) {
    const auto table = tables.find(row.oid("attrelid"));
    if (table == tables.end()) continue;
    table->second.columns.push_back({.name = row.text("attname"),
                                     .number = static_cast<int>(row.integer("attnum")),
                                     .type = row.oid("atttypid"),
                                     .modifier = static_cast<int>(row.integer("atttypmod")),
                                     .base_type_sql = row.text("base_type_sql"),
                                     .is_domain = row.flag("is_domain"),
                                     .collation = row.oid("attcollation"),
                                     .not_null = row.flag("attnotnull"),
                                     .generated = row.letter("attgenerated"),
                                     .default_sql = row.text("default_sql"),
                                     .readable = row.flag("readable"),
                                     .fills_old_rows = row.flag("atthasmissing"),
                                     .written_by = row.text("xmin"),
                                     .altered_by = row.oid("altered_by"),
                                     .traits = row.text("traits")});
  }
  return tables;
}

}  // namespace tailrace::postgres
