#pragma once

#include <span>
#include <string_view>

#include "postgres/client/connection.h"
#include "postgres/codec/column_codec.h"

namespace tailrace::postgres {

// These types, and those that they are made of. Types that do not exist are left out.
TypeCatalog load_types(Connection& connection, std::span<const Oid> oids);

// 0 if there is none. An empty schema is pg_catalog.
Oid find_type(Connection& connection, const TableName& name);

}  // namespace tailrace::postgres
