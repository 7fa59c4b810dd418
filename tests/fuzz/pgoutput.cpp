// Options: the format. Pieces: frames of the replication protocol. Rows are decoded by the last relation.
#include "postgres/protocol/pgoutput.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/codec/source_info.h"
#include "postgres_types.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

namespace pgoutput = postgres::pgoutput;

postgres::RowDecoder decoder_of(const pgoutput::Relation& relation) {
  std::vector<postgres::CatalogColumn> columns;
  std::vector<std::string> key;
  for (const pgoutput::Relation::Column& column : relation.columns) {
    columns.push_back({.name = column.name,
                       .type = column.type,
                       .modifier = column.modifier,
                       .not_null = column.name.size() % 2 == 0});
    if (column.in_identity) key.push_back(column.name);
  }
  return {{.name = relation.name}, columns, key, postgres_types()};
}

void check_row_change(const pgoutput::RowChange& row, const pgoutput::Parser& parser,
                      postgres::RowDecoder& decoder, const FormatSettings& settings) {
  using Old = pgoutput::RowChange::Old;
  require(row.has_new || row.old != Old::none, "a change has a row");
  Arena arena;
  Change change{.operation = row.has_new ? Operation::insert : Operation::remove};
  if (row.is_update) change.operation = Operation::update;
  if (row.old != Old::none) {
    const std::span<Value> before = decoder.decode(parser.old_cells(), arena);
    if (row.old == Old::key) std::ranges::replace_if(before, &Value::is_null, Value::absent());
    change.before = before;
  }
  if (row.has_new) change.after = decoder.decode(parser.new_cells(), arena);
  decoder.learn_labels(change.after);
  require(!decoder.learn_labels(change.after), "a label is learnt once");
  change.table = decoder.schema();
  check_encoding(change, postgres::source_info(), settings);
}

bool is_pgoutput_message(std::string_view bytes) {
  try {
    pgoutput::Parser().parse(bytes);
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

}  // namespace

void fuzz_pgoutput(Input& input) {
  pgoutput::Parser parser;
  std::optional<postgres::RowDecoder> decoder;
  try {
    while (!input.at_end()) {
      const pgoutput::Frame frame = pgoutput::parse_frame(input.piece());
      if (frame.is_keepalive) continue;
      const pgoutput::Message message = parser.parse(frame.message);
      if (input.at_end())
        require(!is_pgoutput_message(frame.message.substr(0, frame.message.size() - 1)),
                "a message that is cut short is refused");
      if (const auto* relation = std::get_if<pgoutput::Relation>(&message)) decoder = decoder_of(*relation);
      if (const auto* row = std::get_if<pgoutput::RowChange>(&message); row != nullptr && decoder)
        check_row_change(*row, parser, *decoder, format_of(input.options()));
    }
  } catch (const Malformed&) {
    return;
  } catch (const Failure&) {
    return;
  }
}

}  // namespace tailrace::fuzz
