// Options: the format, MariaDB, and the snapshot. Pieces: a column of the catalog, with a line for each of
// its cells; then a cell of a snapshot, or a table map and a row image.
#include "base/byte_reader.h"
#include "mysql/codec/binlog_row_decoder.h"
#include "mysql/codec/snapshot_row_decoder.h"
#include "mysql/codec/source_info.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

// A line that is just ~ is null. Names are UTF-8 in the catalog, so that one is not the input's.
mysql::CatalogColumn catalog_column_of(std::string_view lines) {
  mysql::TextRow cells{"c"};
  for (ByteReader reader(lines); !reader.at_end(); reader.take(1)) {
    const std::string_view line = reader.take(reader.rest().find('\n'));
    cells.push_back(line == "~" ? std::nullopt : std::optional<std::string>(line));
  }
  return mysql::parse_catalog_column(cells);
}

void check_snapshot_cell(const mysql::TableDefinition& table, const mysql::CodecContext& context,
                         Input& input) {
  const mysql::SnapshotRowDecoder decoder(table, context);
  const mysql::SnapshotRowDecoder keyed({table.name, table.columns, {"c"}}, context);
  const std::array<std::optional<std::string_view>, 1> cells{input.piece()};
  Arena arena;
  check_encoding({.table = keyed.schema(), .after = decoder.decode(cells, arena)}, mysql::source_info(),
                 format_of(input.options()));

  std::string literal = keyed.key_literal(0, keyed.cursor_of_key(cells).at(0));
  if (literal.ends_with('\''))
    literal = literal.substr(literal.find('\'') + 1, literal.size() - literal.find('\'') - 2);
  require(literal.find_first_of("'\"`\\;(") == std::string::npos, "a cursor cannot leave its literal");
}

void check_row_image(const mysql::TableDefinition& table, const mysql::CodecContext& context, Input& input) {
  const mysql::BinlogRowDecoder decoder(mysql::parse_table_map(input.piece(), context.flavor), table,
                                        context);
  ByteReader image(input.piece());
  Arena arena;
  check_encoding({.operation = Operation::insert,
                  .table = decoder.schema(),
                  .after = decoder.take_row(image, arena).row},
                 mysql::source_info(), format_of(input.options()));
}

}  // namespace

void fuzz_mysql_values(Input& input) {
  const mysql::CodecContext context = codec_context((input.options() & 8U) != 0);
  try {
    const mysql::TableDefinition table{.name = {"d", "t"}, .columns = {catalog_column_of(input.piece())}};
    ((input.options() & 16U) != 0 ? check_snapshot_cell : check_row_image)(table, context, input);
  } catch (const Malformed&) {
    return;
  } catch (const Failure&) {
    return;
  }
}

}  // namespace tailrace::fuzz
