#include "postgres/log/messages.h"

#include <algorithm>

#include "base/text.h"

namespace tailrace::postgres {

Messages::Messages(const TopicSettings& settings, const std::string& database) {
  if (settings.messages.empty()) return;
  table_ = std::make_shared<const TableSchema>(
      TableSchema{.database = database,
                  .columns = {{"prefix", {TypeKind::text}}, {"content", {TypeKind::bytes}}},
                  .key = {0},
                  .kind = TableSchema::Kind::messages});
  for (const std::string& regex : settings.include_prefixes) included_.emplace_back(Rewrite{regex});
  for (const std::string& regex : settings.exclude_prefixes) excluded_.emplace_back(Rewrite{regex});
}

bool Messages::decode(const pgoutput::Emitted& message, Change& change) {
  const auto matches = [&](const NameRewriter& prefixes) {
    return prefixes.apply(message.prefix).has_value();
  };
  if (!table_ || std::ranges::any_of(excluded_, matches)) return false;
  if (!included_.empty() && std::ranges::none_of(included_, matches)) return false;
  row_ = {is_utf8(message.prefix) ? Value::of_text(message.prefix) : Value::invalid("it is not UTF-8"),
          Value::of_text(message.content)};
  change.table = table_;
  change.operation = Operation::insert;
  change.before = {};
  change.after = row_;
  change.reread = {};
  return true;
}

}  // namespace tailrace::postgres
