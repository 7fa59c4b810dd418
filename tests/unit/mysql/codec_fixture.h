#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "format/format.h"
#include "mysql/codec/binlog_row_decoder.h"
#include "mysql/codec/snapshot_row_decoder.h"
#include "mysql/codec/source_info.h"

namespace tailrace::mysql::codec_test {

using Json = nlohmann::ordered_json;

inline std::string unhex(std::string_view digits) {
  return from_hex(digits).value();
}

// A server that knows a few characters of a few character sets.
inline std::vector<TextRow> answer_charset_query(const std::string& sql) {
  const auto asks = [&](const std::string& part) { return sql.find(part) != std::string::npos; };
  if (asks("SELECT ID"))
    return {{"8", "latin1"},  {"28", "gbk"},   {"45", "utf8mb4"}, {"46", "utf8mb4"},
            {"51", "cp1251"}, {"54", "utf16"}, {"63", "binary"},  {"255", "utf8mb4"}};
  const std::map<std::string, std::pair<std::string, std::vector<TextRow>>> known{
      {"latin1", {"1", {{"80", "E282AC"}, {"E9", "C3A9"}, {"F1", "C3B1"}, {"FC", "C3BC"}}}},
      {"cp1251",
       {"1",
        {{"CF", "D09F"},
         {"F0", "D180"},
         {"E8", "D0B8"},
         {"E2", "D0B2"},
         {"E5", "D0B5"},
         {"F2", "D182"},
         {"98", "3F"}}}},
      {"gbk",
       {"2", {{"D6D0", "E4B8AD"}, {"CEC4", "E69687"}, {"D6", std::nullopt}, {"FF41", "3F41"}, {"A140", ""}}}},
      {"gb18030", {"4", {{"81308130", "C280"}}}}};
  for (const auto& [name, charset] : known) {
    if (asks('\'' + name + '\'')) return {{charset.first}};
    if (!asks("USING " + name)) continue;
    std::vector<TextRow> rows = charset.second;
    for (char c = 0; c < 127; ++c) rows.push_back({to_lower_hex({&c, 1}), to_lower_hex({&c, 1})});
    return rows;
  }
  return {};
}

// The event that the format makes of a row.
inline Json encoded(const TablePtr& table, Row row, const FormatSettings& settings = {}) {
  const Topic topic{"shop.shop.t"};
  const std::array<Value, origin_count> origin{
      Value::of_integer(1), {}, Value::of_text("binlog.1"), Value::of_integer(4), Value::of_integer(0)};
  Batch batch;
  Format("shop", settings, source_info())
      .encoder_for(table, {&topic})
      ->encode({.operation = Operation::insert, .table = table, .after = row, .origin = origin}, batch);
  return Json::parse(batch.view(batch.records.at(0).value).value());
}

inline Json values_of(const TablePtr& table, Row row, const FormatSettings& settings = {}) {
  const Json event = encoded(table, row, settings);
  Json values = Json::array();
  for (const Json& value : event["after"]) values.push_back(value);
  return values;
}

inline Json fields_of(const TablePtr& table) {
  const std::vector<Value> nulls(table->columns.size());
  return encoded(table, nulls,
                 {.value_encoding = EncodingType::json_with_schema,
                  .values = {DecimalMode::precise}})["schema"]["fields"][0]["fields"];
}

inline const Json& recordings() {
  static const Json all =
      Json::parse(std::ifstream(TAILRACE_SOURCE_DIR "/tests/unit/mysql/codec_recordings.json"));
  return all;
}

// What a real server gave after the statements that the recording lists: its catalog, its table map, the row
// images of its events, and the cells of a SELECT.
struct Recording {
  explicit Recording(const std::string& name)
      : data(recordings().at(name)),
        flavor(data["server"].get<std::string>().ends_with("MariaDB") ? Flavor::mariadb : Flavor::mysql),
        charsets(flavor, answer_charset_query),
        map_bytes(unhex(data["map"].get<std::string>())) {
    for (const Json& cells : data["catalog"]) {
      TextRow row;
      for (const Json& cell : cells)
        row.push_back(cell.is_null() ? std::nullopt : std::optional(cell.get<std::string>()));
      table.columns.push_back(parse_catalog_column(row));
    }
    for (const Json& event : data["events"])
      events.emplace_back(event[0], unhex(event[1].get<std::string>()));
  }

  BinlogRowDecoder log_decoder() {
    return {parse_table_map(map_bytes, flavor), table, {flavor, charsets, zero_dates}};
  }
  SnapshotRowDecoder snapshot_decoder() { return {table, {flavor, charsets, zero_dates}}; }

  // Every image in order, the old rows of updates too.
  std::vector<RowImage> images(const BinlogRowDecoder& decoder) {
    std::vector<RowImage> all;
    for (const auto& [kind, bytes] : events) {
      for (ByteReader reader(bytes); !reader.at_end();) {
        const std::string_view before = reader.rest();
        all.push_back(decoder.take_row(reader, arena));
        if (kind == "partial update")
          all.push_back(decoder.take_partial_row(
              reader, before.substr(0, before.size() - reader.rest().size()), arena));
      }
    }
    return all;
  }

  Json logged(const FormatSettings& settings = {}) {
    const BinlogRowDecoder decoder = log_decoder();
    Json rows = Json::array();
    for (const RowImage& image : images(decoder))
      rows.push_back(values_of(decoder.schema(), image.row, settings));
    return rows;
  }

  Json selected(const FormatSettings& settings = {}) {
    const SnapshotRowDecoder decoder = snapshot_decoder();
    EXPECT_EQ(decoder.select_list(), data["select"].get<std::string>());
    Json rows = Json::array();
    for (const Json& row : data["rows"]) {
      std::vector<std::optional<std::string_view>> cells;
      for (const Json& cell : row)
        cells.push_back(cell.is_null() ? std::nullopt
                                       : std::optional(arena.copy(unhex(cell.get<std::string>()))));
      rows.push_back(values_of(decoder.schema(), decoder.decode(cells, arena), settings));
    }
    return rows;
  }

  // The rows, once it is checked that they and their schema are the same from both.
  Json agreed(const FormatSettings& settings = {}) {
    EXPECT_EQ(fields_of(log_decoder().schema()), fields_of(snapshot_decoder().schema()));
    const auto length = [](const Column& column) { return column.type.length; };
    EXPECT_TRUE(std::ranges::equal(log_decoder().schema()->columns, snapshot_decoder().schema()->columns, {},
                                   length, length));
    Json rows = logged(settings);
    EXPECT_EQ(rows.dump(), selected(settings).dump());
    return rows;
  }

  const Json& data;
  Flavor flavor;
  Charsets charsets;
  std::string map_bytes;
  std::vector<std::pair<std::string, std::string>> events;
  TableDefinition table{.name = {"shop", "t"}};
  std::atomic<std::uint64_t> zero_dates = 0;
  Arena arena;
};

}  // namespace tailrace::mysql::codec_test
