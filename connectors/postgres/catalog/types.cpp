#include "postgres/catalog/types.h"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/client/sql.h"
#include "postgres/codec/values/builtin_types.h"

namespace tailrace::postgres {
namespace {

constexpr const char* types_query = R"(
  WITH RECURSIVE wanted (oid) AS (
    SELECT unnest({})
    UNION
    SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM wanted JOIN pg_type USING (oid)
    WHERE typtype = 'd' OR typoutput = 'array_out'::regproc)
  SELECT t.oid, typname, typtype, typoutput = 'array_out'::regproc AS is_array, typbasetype, typtypmod, typelem,
    (SELECT typdelim FROM pg_type WHERE oid = t.typelem) AS delimiter, enumlabel,
    (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
     WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e') AS extension,
    scale(0::money::numeric) AS money_scale
  FROM wanted JOIN pg_type t USING (oid) LEFT JOIN pg_enum ON enumtypid = t.oid ORDER BY t.oid, enumsortorder)";

TypeDefinition definition_from(const ResultRow& row) {
  using Form = TypeDefinition::Form;
  TypeDefinition type{.name = row.text("typname"), .form = Form::other, .extension = row.text("extension")};
  const char form = row.letter("typtype");
  if (form == 'd') {
    type.form = Form::domain;
    type.inner = row.oid("typbasetype");
    type.inner_modifier = static_cast<int>(row.integer("typtypmod"));
  } else if (row.flag("is_array")) {
    type.form = Form::array;
    type.inner = row.oid("typelem");
    type.delimiter = row.letter("delimiter");
  } else if (form == 'e') {
    type.form = Form::enumeration;
  } else if (form == 'b') {
    type.form = Form::base;
  }
  return type;
}

bool needs_catalog(Oid type) {
  const codec::BuiltinType* const builtin = codec::find_builtin(type);
  return builtin == nullptr || builtin->name == "money";
}

}  // namespace

TypeCatalog load_types(Connection& connection, std::span<const Oid> oids) {
  TypeCatalog catalog;
  if (std::ranges::none_of(oids, needs_catalog)) return catalog;
  for (const ResultRow& row :
       connection.query(fmt::format(fmt::runtime(types_query), sql::oid_array(oids)))) {
    TypeDefinition& type = catalog.types.try_emplace(row.oid("oid"), definition_from(row)).first->second;
    if (!row.is_null("enumlabel")) type.labels.push_back(row.text("enumlabel"));
    catalog.money_scale = static_cast<int>(row.integer("money_scale"));
  }
  return catalog;
}

TypeCatalog pick_types(const TypeCatalog& loaded, std::span<const Oid> oids) {
  TypeCatalog picked;
  if (std::ranges::none_of(oids, needs_catalog)) return picked;
  picked.money_scale = loaded.money_scale;
  for (Oid oid : oids) {
    while (loaded.types.contains(oid) && !picked.types.contains(oid))
      oid = (picked.types[oid] = loaded.types.at(oid)).inner;
  }
  return picked;
}

Oid find_type(Connection& connection, const TableName& name) {
  const Result found = connection.query(
      fmt::format("SELECT t.oid FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace WHERE nspname = "
                  "{} AND typname = {}",
                  sql::text(name.schema.empty() ? "pg_catalog" : name.schema), sql::text(name.table)));
  return found.empty() ? 0 : found.first().oid("oid");
}

}  // namespace tailrace::postgres
