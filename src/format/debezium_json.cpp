#include "format/debezium_json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/clock.h"
#include "format/json_text.h"
#include "format/key_signature.h"

namespace tailrace::format {
namespace {

std::vector<std::size_t> all_indexes(std::size_t count) {
  std::vector<std::size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

// The coarser times are the first digits of the finest, which is therefore rendered only once.
void write_event_times(Buffer& out, std::int64_t now_ns) {
  std::array<char, 20> text{};
  const std::int64_t one_ms_in_ns = 1'000'000;
  const std::string_view digits(text.begin(),
                                std::to_chars(text.begin(), text.end(), std::max(now_ns, one_ms_in_ns)).ptr);
  out.append(R"(,"ts_ms":)");
  out.append(digits.substr(0, digits.size() - 6));
  out.append(R"(,"ts_us":)");
  out.append(digits.substr(0, digits.size() - 3));
  out.append(R"(,"ts_ns":)");
  out.append(digits);
}

}  // namespace

DebeziumJsonEncoder::DebeziumJsonEncoder(const std::string& pipeline_name, const FormatSettings& settings,
                                         const SourceInfo& source, TablePtr table, const Topic& topic)
    : topic_(topic),
      plan_(std::move(table), settings),
      key_writer_(plan_.columns(), plan_.table().key),
      row_writer_(plan_.columns(), all_indexes(plan_.columns().size())),
      source_writer_(pipeline_name, source, plan_.table()),
      keyed_(!plan_.table().key.empty()) {
  if (settings.schemas) wrapper_.emplace(plan_, topic.name, source);
  if (keyed_)
    key_signature_ =
        json_key_signature(plan_.table(), settings.decimals, wrapper_ ? wrapper_->key_opening({}) : "");
}

void DebeziumJsonEncoder::encode(const Change& change, Batch& batch) {
  // Only the conversion throws BadRecord, so nothing has to be taken back out of the batch.
  const Event event{change, plan_.convert(change), wall_time_ns()};
  switch (change.operation) {
    case Operation::read:
    case Operation::insert: {
      const Slice key = write_key(event.rows.after, batch).whole;
      const char op = change.operation == Operation::read ? 'r' : 'c';
      batch.records.push_back({&topic_, key, write_envelope(event, op, batch)});
      break;
    }
    case Operation::update:
      encode_update(event, batch);
      break;
    case Operation::remove: {
      const Slice key = write_key(event.rows.before, batch).whole;
      batch.records.push_back({&topic_, key, write_envelope(event, 'd', batch)});
      if (keyed_) batch.records.push_back({&topic_, key});
      break;
    }
    case Operation::truncate:
      batch.records.push_back({&topic_, {}, write_envelope(event, 't', batch)});
      break;
  }
  if (!change.reread.empty()) name_reread_columns(change, batch);
}

// The record with the new row is the change's last, and its headers are the batch's last.
void DebeziumJsonEncoder::name_reread_columns(const Change& change, Batch& batch) const {
  const std::size_t start = batch.bytes.size();
  for (const std::size_t column : change.reread) {
    batch.bytes.append(batch.bytes.size() == start ? '[' : ',');
    write_string(batch.bytes, plan_.table().columns[column].name);
  }
  batch.bytes.append(']');
  Record& record = batch.records.back();
  if (record.header_count++ == 0) record.first_header = batch.headers.size();
  batch.headers.push_back({"__tailrace.reread", batch.slice_from(start)});
}

void DebeziumJsonEncoder::encode_removal(const Change& cause, const PastRecord& last, Batch& batch) {
  Buffer& out = batch.bytes;
  const std::size_t key_start = out.size();
  out.append(last.key);
  const Slice key = batch.slice_from(key_start);

  // The row keeps the shape, and so the schema, that it was written in.
  if (const std::optional<PastEvent> past = read_past_event(last.value.value_or(""))) {
    const std::size_t start = out.size();
    if (!past->schema.empty()) {
      out.append(R"({"schema":)");
      out.append(past->schema);
      out.append(R"(,"payload":)");
    }
    out.append(R"({"before":)");
    out.append(past->after);
    out.append(R"(,"after":null)");
    write_envelope_end(cause, 'd', wall_time_ns(), out);
    if (!past->schema.empty()) out.append('}');
    batch.records.push_back(
        {.topic = &topic_, .key = key, .value = batch.slice_from(start), .partition = last.partition});
  }
  batch.records.push_back({.topic = &topic_, .key = key, .partition = last.partition});
}

bool DebeziumJsonEncoder::digest_columns(std::string_view value, bool lacking_is_null,
                                         std::span<std::uint64_t> digests) {
  if (!digester_) digester_.emplace(plan_.table());
  return digester_->digest(value, lacking_is_null, digests);
}

void DebeziumJsonEncoder::encode_update(const Event& event, Batch& batch) {
  const Key key = write_key(event.rows.after, batch);
  if (keyed_ && !event.rows.before.empty()) {
    const Key old_key = write_key(event.rows.before, batch);
    if (batch.view(old_key.payload) != batch.view(key.payload)) {
      encode_key_change(event, old_key, key, batch);
      return;
    }
    batch.bytes.truncate(old_key.whole.offset);
  }
  batch.records.push_back({&topic_, key.whole, write_envelope(event, 'u', batch)});
}

void DebeziumJsonEncoder::encode_key_change(const Event& event, const Key& old_key, const Key& new_key,
                                            Batch& batch) {
  const std::size_t header = batch.headers.size();
  batch.headers.push_back({"__debezium.newkey", new_key.payload});
  batch.headers.push_back({"__debezium.oldkey", old_key.payload});

  const Slice removal =
      write_envelope({event.change, {.before = event.rows.before}, event.now_ns}, 'd', batch);
  const Slice creation =
      write_envelope({event.change, {.after = event.rows.after}, event.now_ns}, 'c', batch);
  batch.records.push_back({&topic_, old_key.whole, removal, header, 1});
  batch.records.push_back({&topic_, old_key.whole, {}, header, 1});
  batch.records.push_back({&topic_, new_key.whole, creation, header + 1, 1});
}

DebeziumJsonEncoder::Key DebeziumJsonEncoder::write_key(Row row, Batch& batch) {
  if (!keyed_) return {};
  Buffer& out = batch.bytes;
  const std::size_t start = out.size();
  if (wrapper_) out.append(wrapper_->key_opening(row));
  const std::size_t payload_start = out.size();
  key_writer_.write(out, row);
  const Slice payload = batch.slice_from(payload_start);
  if (wrapper_) out.append('}');
  return {batch.slice_from(start), payload};
}

Slice DebeziumJsonEncoder::write_envelope(const Event& event, char op, Batch& batch) {
  Buffer& out = batch.bytes;
  const auto write_row = [&](Row row, bool present) {
    if (present)
      row_writer_.write(out, row);
    else
      out.append("null");
  };

  const std::size_t start = out.size();
  if (wrapper_) out.append(wrapper_->value_opening(event.rows));
  // The operation says which rows there are, since a row of a table with no columns is empty too.
  out.append(R"({"before":)");
  write_row(event.rows.before, op == 'd' || !event.rows.before.empty());
  out.append(R"(,"after":)");
  write_row(event.rows.after, op != 'd' && op != 't');
  write_envelope_end(event.change, op, event.now_ns, out);
  if (wrapper_) out.append('}');
  return batch.slice_from(start);
}

void DebeziumJsonEncoder::write_envelope_end(const Change& change, char op, std::int64_t now_ns,
                                             Buffer& out) {
  out.append(R"(,"source":)");
  source_writer_.write(out, change);
  out.append(R"(,"transaction":null,"op":")");
  out.append(op);
  out.append('"');
  write_event_times(out, now_ns);
  out.append('}');
}

}  // namespace tailrace::format
