#include "postgres/codec/source_info.h"

namespace tailrace::postgres {

const SourceInfo& source_info() {
  using From = OriginField::From;
  static const SourceInfo info{"postgresql",
                               "io.debezium.connector.postgresql.Source",
                               {{"schema", TypeKind::text, false, From::schema_name},
                                {"table", TypeKind::text, false, From::table_name},
                                {"txId", TypeKind::int64, true, From::change},
                                {"lsn", TypeKind::int64, true, From::change},
                                {"xmin", TypeKind::int64, true, From::always_null},
                                {"origin", TypeKind::text, true, From::change},
                                {"origin_lsn", TypeKind::int64, true, From::change}}};
  return info;
}

}  // namespace tailrace::postgres
