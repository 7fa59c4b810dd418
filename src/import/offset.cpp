#include "import/offset.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tailrace::importing {
namespace {

[[noreturn]] void refuse_offset(std::string_view predicate,
                                std::string fix =
                                    "resume the connector, let it deliver another change, stop it "
                                    "and import again") {
  throw Failure(fmt::format("the connector's offset {}", predicate), std::move(fix));
}

class Offset {
 public:
  explicit Offset(std::string_view text) : root_(nlohmann::json::parse(text, nullptr, false)) {
    // An old worker may wrap it as its JSON converter does.
    if (root_.is_object() && root_.contains("payload"))
      root_ = nlohmann::json(std::move(root_.at("payload")));
    if (!root_.is_object()) refuse_offset("is not a JSON object", "see that --offsets-topic is Connect's");
  }

  bool has(const char* key) const { return root_.contains(key) && !root_.at(key).is_null(); }

  bool has_prefix(std::string_view prefix) const {
    const auto& fields = root_.get_ref<const nlohmann::json::object_t&>();
    return std::ranges::any_of(fields, [&](const auto& field) { return field.first.starts_with(prefix); });
  }

  // Empty if absent.
  std::string text(const char* key) const {
    if (!has(key)) return {};
    const nlohmann::json& value = root_.at(key);
    if (value.is_structured()) refuse_field(key);
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  // 0 if absent.
  template <typename Integer>
  Integer number(const char* key) const {
    if (!has(key)) return 0;
    const nlohmann::json& value = root_.at(key);
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > std::numeric_limits<Integer>::max())
      refuse_field(key);
    return value.get<Integer>();
  }

  [[noreturn]] static void refuse_field(std::string_view key) {
    refuse_offset(fmt::format("has no usable \"{}\"", key),
                  "see that it was written by this kind of connector");
  }

 private:
  nlohmann::json root_;
};

void refuse_snapshots(const Offset& offset) {
  const std::string snapshot = offset.text("snapshot");
  const std::string fix =
      "resume the connector until that is over and it has delivered a change, then stop it";
  if (snapshot == "INCREMENTAL" || offset.has_prefix("incremental_snapshot_"))
    refuse_offset("was taken during an incremental snapshot", fix);
  if (snapshot.empty() || snapshot == "false") return;
  const bool is_over =
      offset.text("snapshot_completed") == "true" || offset.text("last_snapshot_record") == "true";
  if (!is_over || snapshot == "BLOCKING") refuse_offset("was taken during a snapshot", fix);
}

std::string lsn_text(std::uint64_t lsn) {
  return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xffffffff);
}

void note_repeated_begin(const Offset& offset, TakeoverPosition& takeover) {
  // After a restart, while Debezium skips what it sent before, its offset keeps the old counts beside a new
  // position.
  if (offset.has_prefix("transaction_data_collection_order_"))
    refuse_offset("was taken while Debezium read a half-delivered transaction again");
  if (!offset.has("transaction_id")) return;
  takeover.notes.emplace_back("the BEGIN record of the next transaction was delivered, and will come again");
}

SentPart sent_rows(const Offset& offset, const std::string& type, TakeoverPosition& takeover) {
  const auto lsn = offset.number<std::uint64_t>("lsn");
  const bool is_row = type == "INSERT" || type == "UPDATE" || type == "DELETE";
  if (!is_row && type != "TRUNCATE" && type != "MESSAGE") Offset::refuse_field("messageType");
  if (!offset.has("txId")) Offset::refuse_field("txId");
  if (is_row && lsn != offset.number<std::uint64_t>("lsn_proc")) refuse_offset("names two different changes");

  SentPart sent{.at = lsn_text(lsn), .transaction = offset.number<std::uint32_t>("txId"), .rows = 1};
  // Debezium does not count messages, so after one the count is that of an earlier row.
  sent.message = type == "MESSAGE";
  if (sent.message) return sent;
  sent.rows = std::max(1U, offset.number<std::uint32_t>("lsn_events_processed"));
  if (!offset.has("lsn_events_processed") && (type == "INSERT" || type == "TRUNCATE")) {
    takeover.notes.emplace_back(
        "this release of Debezium does not count the changes that share an LSN: if its last statement was a "
        "COPY "
        "or a TRUNCATE of several tables, some of that comes again");
  }
  return sent;
}

TakeoverPosition translate_postgres(const Offset& offset) {
  if (!offset.has("lsn")) Offset::refuse_field("lsn");
  const auto committed = offset.number<std::uint64_t>("lsn_commit");
  const auto processed = offset.number<std::uint64_t>("lsn_proc");
  const std::string type = offset.text("messageType");
  if (type.empty()) {
    if (committed != 0 || processed != 0) {
      refuse_offset("does not say whether it follows a row, a BEGIN or a COMMIT, as old releases do not",
                    "upgrade Debezium and let it deliver a change, or import without --takeover");
    }
    // Nothing has been streamed, and this is the snapshot's position.
    if (offset.number<std::uint64_t>("lsn") == 0) Offset::refuse_field("lsn");
    return {lsn_text(offset.number<std::uint64_t>("lsn"))};
  }

  // Transactions arrive in commit order, so both LSNs lie at or before the next commit. Debezium confirms the
  // slot up to lsn_commit, or up to lsn_proc until it has seen a commit.
  const std::uint64_t start = std::max(committed, processed);
  if (start == 0) Offset::refuse_field("lsn_proc");
  TakeoverPosition takeover{lsn_text(start)};
  if (type == "BEGIN") {
    note_repeated_begin(offset, takeover);
  } else if (type == "COMMIT" || (type == "MESSAGE" && !offset.has("txId"))) {
    if (committed != start) Offset::refuse_field("lsn_commit");
  } else {
    takeover.already_sent = sent_rows(offset, type, takeover);
  }
  return takeover;
}

TakeoverPosition translate_binlog(const Offset& offset) {
  const std::string file = offset.text("file");
  const auto position = offset.number<std::uint64_t>("pos");
  if (!re2::RE2::FullMatch(file, R"([^[:cntrl:]]+\.\d+)")) Offset::refuse_field("file");
  if (position < 4) Offset::refuse_field("pos");
  const SentPart sent{.at = fmt::format("{}:{}", file, position),
                      .event = offset.number<std::uint32_t>("event"),
                      .rows = offset.number<std::uint32_t>("row")};
  // Debezium saw no BEGIN, so its position is past the event whose rows it counts.
  if (sent.rows > 0 && sent.event == 0)
    refuse_offset("lies inside an XA transaction, or another with no BEGIN");

  std::string gtids = offset.text("gtids");
  std::erase_if(gtids, [](char c) { return c == ' ' || c == '\n' || c == '\r'; });
  if (!re2::RE2::FullMatch(gtids, R"([\w:,-]*)")) Offset::refuse_field("gtids");
  // During the first transaction that it ever sees, Debezium's set holds that transaction already.
  if (re2::RE2::FullMatch(gtids, R"([[:xdigit:]-]+(:[a-zA-Z_]\w*)?:1(-1)?|\d+-\d+-1)")) gtids.clear();

  TakeoverPosition takeover{gtids.empty() ? sent.at : gtids};
  // A DDL statement joins the GTID set only when the next transaction begins. Until then, only the file and
  // offset show that it was sent. The source also knows a takeover by this key, and only then passes over
  // an XA transaction that Debezium sent at its prepare.
  takeover.already_sent = sent;
  if (sent.event == 0 && offset.has("transaction_id")) note_repeated_begin(offset, takeover);
  return takeover;
}

}  // namespace

TakeoverPosition translate_offset(SourceType source, std::string_view json) {
  const Offset offset(json);
  refuse_snapshots(offset);
  return source == SourceType::postgres ? translate_postgres(offset) : translate_binlog(offset);
}

}  // namespace tailrace::importing
