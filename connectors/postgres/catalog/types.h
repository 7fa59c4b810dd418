#pragma once

#include <span>
#include <string_view>

#include "postgres/client/connection.h"
#include "postgres/codec/column_codec.h"

namespace tailrace::postgres {

// Loads these types, and the base and element types under them. Types that do not exist are left out.
TypeCatalog load_types(Connection& connection, std::span<const Oid> oids);

// What load_types() gives for `oids`, out of what it gave for those and more.
TypeCatalog pick_types(const TypeCatalog& loaded, std::span<const Oid> oids);

// Returns the type's OID, or 0 if there is no such type. An empty schema means pg_catalog.
Oid find_type(Connection& connection, const TableName& name);

}  // namespace tailrace::postgres
