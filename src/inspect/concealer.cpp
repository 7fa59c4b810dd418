#include "inspect/concealer.h"

#include <algorithm>

#include "base/text.h"
#include "format/json/json_text.h"
#include "format/layouts/headers.h"
#include "format/values/names.h"

namespace tailrace::inspect {
namespace {

bool is_masked(const Secrecy& secrecy, const std::string& field, std::string_view json) {
  // A salted hash is cut to the length of its column, so it may be too short to look like one.
  constexpr std::size_t digest_characters = 64;
  return secrecy.looks_masked(field, json) ||
         (json.starts_with('"') &&
          secrecy.looks_masked(field, '"' + std::string(digest_characters, '0').append(json.substr(1))));
}

}  // namespace

Concealer::Concealer(Router& router, const State& state, const TableName& table, ShapeFinder find_shape)
    : router_(router),
      table_(table),
      find_shape_(std::move(find_shape)),
      secrecy_(router.secrecy_for({.name = table}, false)) {
  const auto memory = state.hidden().find(table);
  if (memory != state.hidden().end() && router.hidden().is_scrubbed(table))
    exposed_until_ms_ = memory->second.exposed_until_ms;
  if (!secrecy_) return;
  for (const TopicRoute& route : router.settings().topics.routes)
    constant_key_fields_.insert(format::json_string(route.key_field));
  if (router.settings().format.type == FormatType::maxwell)
    constant_key_fields_.insert({R"("database")", R"("table")"});
}

void Concealer::learn_names() {
  std::vector<std::string> columns = router_.hidden().known_columns(table_);
  names_today_.emplace();
  verdicts_.clear();
  if (const TablePtr shape = find_shape_(table_)) {
    columns.clear();
    // The catalog may show a rename that the pipeline has yet to see.
    const TableRule rule = router_.hidden().rule_for(*shape);
    for (const Column& column : shape->columns) {
      if (!rule.hides(column.name)) columns.push_back(column.name);
    }
    secrecy_ = router_.secrecy_for(*shape, false).value_or(*secrecy_);
  }
  const NameMode mode = router_.settings().format.field_names;
  const FieldRules fields = router_.topics().rule_for(table_).fields;
  for (const std::string& column : columns) {
    names_today_->insert(format::field_name(column, mode));
    for (const FieldRules::Rename& rename : fields.renames) {
      if (names_column(rename.column, column)) names_today_->insert(format::field_name(rename.field, mode));
    }
  }
  for (const AddedField& added : fields.added) names_today_->insert(format::field_name(added.name, mode));
}

Concealer::Verdict Concealer::verdict_on(std::string_view quoted_name) {
  if (const auto known = verdicts_.find(quoted_name); known != verdicts_.end()) return known->second;
  constexpr std::size_t names_max = 10'000;  // Foreign records can have any number of names.
  if (verdicts_.size() == names_max) verdicts_.clear();
  const std::string name = text_of(quoted_name);
  Verdict verdict = names_today_ && names_today_->contains(name) ? Verdict::clear : Verdict::unknown;
  if (secrecy_->hides(name)) verdict = Verdict::hidden;
  return verdicts_.emplace(quoted_name, verdict).first->second;
}

bool Concealer::may_show(const Field& field, bool is_exposed) {
  const Verdict verdict = verdict_on(field.name);
  if (verdict == Verdict::clear || is_exposed) return verdict == Verdict::clear;
  // Another writer may not have obeyed the rules.
  return verdict == Verdict::unknown || field.value == "null" ||
         is_masked(*secrecy_, text_of(field.name), field.value);
}

void Concealer::conceal_fields(Fields& fields, bool is_exposed) {
  for (Field& field : fields) {
    if (!may_show(field, is_exposed)) field.value = hidden_mark;
  }
}

void Concealer::conceal_key(std::string& key, bool is_exposed) {
  const bool is_maxwell = router_.settings().format.type == FormatType::maxwell;
  std::optional<Fields> fields = fields_of(key);
  // A bare key does not say which column it is of.
  if (!fields && is_exposed && key != "null") key = hidden_mark;
  if (!fields || (is_maxwell && !is_exposed)) return;
  for (Field& field : *fields) {
    if (constant_key_fields_.contains(field.name)) continue;
    const auto is_its_column = [&](const std::string& name) {
      return "pk." + lower_case(name) == text_of(field.name) && !secrecy_->hides(name);
    };
    if (!(is_maxwell ? std::ranges::any_of(*names_today_, is_its_column) : may_show(field, is_exposed)))
      field.value = hidden_mark;
  }
  key = object_of(*fields);
}

void Concealer::conceal_headers(Event& event) {
  const std::vector<Metadata>& metadata = router_.settings().format.flat.headers;
  for (auto& [name, json] : event.headers) {
    if (name == format::old_key_header || name == format::new_key_header) {
      conceal_key(json, true);
    } else if (!name.starts_with("__tailrace.") && !name.starts_with("__debezium.context.") &&
               std::ranges::count(metadata, name, &Metadata::name) == 0) {
      json = hidden_mark;
    }
  }
}

void Concealer::conceal(Event& event, std::int64_t written_at_ms) {
  if (!secrecy_) return;
  const bool is_exposed =
      !exposed_until_ms_ || (*exposed_until_ms_ != 0 && written_at_ms <= *exposed_until_ms_);
  if (is_exposed && !names_today_) learn_names();
  if (event.before) conceal_fields(*event.before, is_exposed);
  if (event.after) conceal_fields(*event.after, is_exposed);
  if (event.op != Event::Op::outbox || is_exposed) conceal_key(event.key, is_exposed);
  if (is_exposed) conceal_headers(event);
  // These have no columns to tell apart. Only the string encoding makes unreadable records of its own.
  const bool is_foreign =
      event.op == Event::Op::unreadable && router_.settings().format.value_encoding != EncodingType::string;
  if (!event.value.empty() && (is_exposed || is_foreign)) event.value = hidden_mark;
}

}  // namespace tailrace::inspect
