// Options: which document the one piece is: a checkpoint, a table list, a request, a file sink's state, or an
// event from a topic.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "file/state_file.h"
#include "format/format.h"
#include "format/json/json_members.h"
#include "format/table_inspector.h"
#include "postgres/codec/source_info.h"
#include "state/state_codec.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

// Whether each value in `written` is in `read` as it is, or was left out there: decoding bent none to fit.
bool keeps_values(const nlohmann::json& read, const nlohmann::json& written) {
  if (written.is_array()) return read.is_array() && read.size() == written.size();
  if (!written.is_object()) return read.dump() == written.dump();
  // NOLINTNEXTLINE(readability-use-anyofallof): items() is no standard range.
  for (const auto& item : written.items()) {
    if (read.contains(item.key()) && !keeps_values(read[item.key()], item.value())) return false;
  }
  return true;
}

void check_refusal(const Failure& refusal) {
  const std::string_view cause = refusal.what();
  require(cause.size() < 1024 && is_utf8(cause) && !refusal.fix().empty(),
          "a refusal is short text, with a fix");
}

template <typename Document>
bool is_same_document(const Document& a, const Document& b) {
  return a == b;
}

bool is_same_document(const State& a, const State& b) {
  return a.tables() == b.tables() && a.hidden() == b.hidden() && a.key_pins() == b.key_pins();
}

template <typename Document>
void check_document(std::string_view text, Document (*decode)(std::string_view),
                    std::string (*encode)(const Document&)) {
  Document document;
  try {
    document = decode(text);
  } catch (const Failure& refusal) {
    check_refusal(refusal);
    return;
  }
  const std::string written = encode(document);
  require(is_same_document(decode(written), document), "a document is read back from what is written");
  nlohmann::json rewritten = nlohmann::json::parse(written);
  rewritten.erase("version");
  require(keeps_values(nlohmann::json::parse(text), rewritten), "no value is changed to fit");
}

void check_file_state(std::string_view text) {
  try {
    const file::Committed committed = file::decode_committed(text);
    require(committed.state || committed.length_bytes == 0, "committed bytes have a checkpoint");
  } catch (const Failure& refusal) {
    check_refusal(refusal);
  }
}

void check_members(std::string_view text) {
  if (!is_json(text) || !text.starts_with('{') ||
      std::ranges::count(text, '[') + std::ranges::count(text, '{') > 100)
    return;
  nlohmann::json found = nlohmann::json::object();
  format::JsonMembers members(text);
  while (const auto member = members.next())
    found[nlohmann::json::parse(member->name).get<std::string>()] = nlohmann::json::parse(member->value);
  require(members.reached_end() && found == nlohmann::json::parse(text), "an object's members are all found");
}

void check_past_event(std::string_view value) {
  static const Topic topic{"t"};
  static const auto table =
      std::make_shared<const TableSchema>(TableSchema{.columns = {{"id"}, {"v"}}, .key = {0}});
  static const Format format("fuzz", {}, postgres::source_info());
  static const Destination to{.topic = &topic,
                              .secrecy = Secrecy{[](const std::string& field) { return field == "v"; },
                                                 [](const std::string&, std::string_view) { return false; }}};
  static const auto encoder = format.encoder_for(table, to);
  static format::TableInspector inspector(format.context(), table, to);
  check_members(value);
  inspector.key_text(value);
  inspector.key_like(value);
  std::array<std::uint64_t, 2> digests{};
  inspector.digest_record(value, digests);

  const std::vector<Value> origin(
      std::ranges::count(postgres::source_info().fields, OriginField::From::change, &OriginField::from));
  Batch batch;
  encoder->encode_removal({.origin = origin}, {.key = "1", .value = value}, batch);
  require(batch.records.back().value.is_null(), "a removal ends in a tombstone");
  require(!is_json(value) || is_json(batch.view(batch.records.front().value).value_or("null")),
          "the removal of a JSON event is JSON");
}

}  // namespace

void fuzz_state(Input& input) {
  const std::string_view text = input.piece();
  switch (input.options() % 5) {
    case 0:
      check_document(text, decode_checkpoint, encode_checkpoint);
      break;
    case 1:
      check_document(text, decode_tables, encode_tables);
      break;
    case 2:
      check_document(text, decode_request, encode_request);
      break;
    case 3:
      check_file_state(text);
      break;
    default:
      check_past_event(text);
      break;
  }
}

}  // namespace tailrace::fuzz
