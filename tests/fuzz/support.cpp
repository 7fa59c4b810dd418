#include "support.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "format/dead_letter.h"
#include "format/format.h"
#include "format/json/json_members.h"

namespace tailrace::fuzz {
namespace {

std::vector<mysql::TextRow> describe_charset(const std::string& sql) {
  if (sql.starts_with("SELECT ID")) {
    return {{"8", "latin1"},   {"12", "ujis"},    {"28", "gbk"},      {"33", "utf8mb3"}, {"35", "ucs2"},
            {"45", "utf8mb4"}, {"46", "utf8mb4"}, {"51", "latin1"},   {"54", "utf16"},   {"56", "utf16le"},
            {"60", "utf32"},   {"63", "binary"},  {"248", "gb18030"}, {"255", "utf8mb4"}};
  }
  using Width = std::pair<const char*, const char*>;
  for (const auto& [name, bytes_max] :
       {Width{"'latin1'", "1"}, {"'gbk'", "2"}, {"'ujis'", "3"}, {"'gb18030'", "4"}}) {
    if (sql.ends_with(name)) return {{bytes_max}};
  }
  if (sql.starts_with("SELECT MAXLEN")) return {};
  std::vector<mysql::TextRow> rows{{"80", "E282AC"},   {"E9", "C3A9"},     {"D6D0", "E4B8AD"},
                                   {"955C", "E8A1A8"}, {"8FA2AF", "CB98"}, {"81308130", "C280"}};
  for (char c = 0; c < 127; ++c) rows.push_back({to_lower_hex({&c, 1}), to_lower_hex({&c, 1})});
  return rows;
}

}  // namespace

Input::Input(std::string_view bytes) : options_(take_option(bytes)) {
  constexpr std::string_view separator = "|~|";
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, bytes.find(separator));
    pieces_.emplace_back(piece.begin(), piece.end());
    bytes.remove_prefix(std::min(piece.size() + separator.size(), bytes.size()));
  }
}

std::string_view Input::piece() {
  if (at_end()) return {};
  const std::vector<char>& bytes = pieces_[next_++];
  return {bytes.data(), bytes.size()};
}

unsigned take_option(std::string_view& piece) {
  if (piece.empty()) return 0;
  const auto option = static_cast<unsigned char>(piece.front());
  piece.remove_prefix(1);
  return option;
}

// The library would take a zero byte for the end.
bool is_json(std::string_view text) {
  return text.find('\0') == std::string_view::npos && nlohmann::json::accept(text);
}

FormatSettings format_of(unsigned options) {
  const EncodingType encoding = (options & 4U) != 0 ? EncodingType::json_with_schema : EncodingType::json;
  return {.key_encoding = encoding,
          .value_encoding = encoding,
          .values = {static_cast<DecimalMode>((options & 3U) % 3)}};
}

std::string check_encoding(Change change, const SourceInfo& source, const FormatSettings& settings) {
  const std::vector<Value> nulls(
      std::ranges::count(source.fields, OriginField::From::change, &OriginField::from));
  if (change.origin.empty()) change.origin = nulls;
  const Topic topic{"t"};
  const Format format("fuzz", settings, source);
  const auto encoder = format.encoder_for(change.table, {&topic});
  Batch batch;
  try {
    encoder->encode(change, batch);
  } catch (const BadRecord& refusal) {
    require(batch.records.empty() && batch.bytes.size() == 0, "a bad record leaves the batch as it was");
    format::write_dead_letter(batch.bytes, {change, topic, refusal}, format.context());
    require(is_json(batch.bytes.view()), "a dead letter is JSON");
    return refusal.what();
  }

  for (const Header& header : batch.headers) require(is_json(*batch.view(header.value)), "a header is JSON");
  std::string content;
  for (const Record& record : batch.records) {
    const std::string_view key = batch.view(record.key).value_or("null");
    require(is_json(key), "a key is JSON");
    require(is_json(batch.view(record.value).value_or("null")), "a value is JSON");
    content += key;
  }
  if (change.operation == Operation::remove || change.operation == Operation::truncate) return content;
  Buffer scratch;
  const auto event = format.context().values->to_json(*batch.view(batch.records.back().value), scratch);
  const auto row = format::object_in(event.value_or(""), "after");
  require(row && is_json(*row), "the row of an event can be read back");
  return content += *row;
}

mysql::CodecContext codec_context(bool mariadb) {
  static mysql::Charsets charsets(mysql::Flavor::mysql, describe_charset);
  static std::atomic<std::uint64_t> zero_dates;
  return {mariadb ? mysql::Flavor::mariadb : mysql::Flavor::mysql, charsets, zero_dates};
}

}  // namespace tailrace::fuzz
