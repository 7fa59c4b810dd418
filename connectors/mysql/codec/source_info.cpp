#include "mysql/codec/source_info.h"

namespace tailrace::mysql {

const SourceInfo& source_info() {
  using From = OriginField::From;
  static const SourceInfo info{"mysql",
                               "io.debezium.connector.mysql.Source",
                               {{"table", TypeKind::text, true, From::table_name},
                                {"server_id", TypeKind::int64, false, From::change},
                                {"gtid", TypeKind::text, true, From::change},
                                {"file", TypeKind::text, false, From::change},
                                {"pos", TypeKind::int64, false, From::change},
                                {"row", TypeKind::int32, false, From::change},
                                {"thread", TypeKind::int64, true, From::change},
                                {"query", TypeKind::text, true, From::always_null}}};
  return info;
}

}  // namespace tailrace::mysql
