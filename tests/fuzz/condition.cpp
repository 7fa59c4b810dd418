// One piece: a condition, which also serves as a text, as a column's name and as a cell.
#include "config/condition.h"

#include <cmath>
#include <cstdint>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/protocol/tokenizer.h"
#include "postgres/client/sql.h"
#include "targets.h"
#include "transform/condition_sql.h"
#include "transform/predicate.h"

namespace tailrace::fuzz {
namespace {

const SqlQuoting standard_quoting{.name = postgres::sql::name, .text = postgres::sql::text};
const SqlQuoting mysql_quoting{.name = mysql::sql_name, .text = mysql::sql_text};

// Adds its names and texts to `quoted` in order, and its names to `columns`.
void list_quoted(const Condition& condition, std::vector<std::string>& quoted,
                 std::vector<std::string>& columns) {
  for (const Condition& part : condition.parts) list_quoted(part, quoted, columns);
  for (const Operand& operand : condition.operands) {
    const bool is_name =
        operand.kind == Operand::Kind::column || operand.kind == Operand::Kind::quoted_column;
    if (is_name) columns.push_back(operand.text);
    if (is_name || operand.kind == Operand::Kind::text) quoted.push_back(operand.text);
  }
}

void check_rendering(const Condition& condition) {
  std::vector<std::string> quoted;
  std::vector<std::string> columns;
  list_quoted(condition, quoted, columns);

  const std::string for_mysql = condition_sql(condition, columns, mysql_quoting);
  std::size_t quoted_tokens = 0;
  for (mysql::Tokenizer tokens(for_mysql, true, false); !tokens.at_end();) {
    const char first = tokens.take().raw.front();
    quoted_tokens += first == '\'' || first == '`' ? 1 : 0;
  }
  require(quoted_tokens == quoted.size(), "each name and text is one token for MySQL");

  const SqlQuoting blanks{.name = [](std::string_view) { return std::string("0"); },
                          .text = [](std::string_view) { return std::string("0"); }};
  const std::string bare = condition_sql(condition, columns, blanks);
  require(bare.find_first_not_of("ABDEFIKLNORSTUWe0123456789+-.,()<=> ") == std::string::npos &&
              bare.find("--") == std::string::npos,
          "only keywords, numbers and signs stand outside quotes");

  const std::string standard = condition_sql(condition, columns, standard_quoting);
  Condition again;
  try {
    again = parse_condition(standard);
  } catch (const BadCondition& error) {
    const std::string_view reason = error.what();
    require(reason.ends_with("levels deep") || reason.ends_with("bytes"),
            "only added brackets can pass a limit");
    return;
  }
  require(condition_sql(again, columns, standard_quoting) == standard,
          "the SQL says the same as the condition");
}

// Each column of the condition has this type in turn, and each of some values that the type can hold.
void check_evaluation(const Condition& condition, const Type& type, std::span<const Value> values) {
  std::vector<std::string> quoted;
  std::vector<std::string> names;
  list_quoted(condition, quoted, names);
  TableSchema table;
  for (const std::string& name : std::set(names.begin(), names.end())) table.columns.push_back({name, type});
  Predicate plain(condition, table);
  Predicate negated({.kind = Condition::Kind::negation, .parts = {condition}}, table);
  const Verdict blind = plain.judge(std::vector(table.columns.size(), Value::absent()));
  for (std::size_t first = 0; first < values.size(); ++first) {
    std::vector<Value> row(table.columns.size());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = values[(first + i) % values.size()];
    const Verdict verdict = plain.judge(row);
    require(verdict != Verdict::in_doubt, "a whole row can be judged");
    require(verdict == Verdict::fails || negated.judge(row) == Verdict::fails,
            "nothing is both true and false");
    require(blind == Verdict::in_doubt || blind == verdict, "what is certain with no values holds for any");
  }
}

void check_evaluation(const Condition& condition, std::string_view text) {
  const auto of = Value::of_text;
  const std::vector integers{Value(), Value::of_integer(INT64_MIN), Value::of_integer(0),
                             Value::of_integer(INT64_MAX)};
  const std::vector<std::pair<TypeKind, std::vector<Value>>> samples{
      {TypeKind::boolean, {Value(), Value::of_boolean(false), Value::of_boolean(true)}},
      {TypeKind::int64, integers},
      {TypeKind::uint64, integers},
      {TypeKind::time, integers},
      {TypeKind::timestamp, integers},
      {TypeKind::date,
       {Value::of_integer(INT32_MAX), Value::of_integer(-1), Value::of_zero_date(0, 2, 31, 0)}},
      {TypeKind::float32, {Value::of_real(-0.0), Value::of_real(NAN), Value::of_real(1.5)}},
      {TypeKind::variable_decimal, {of("-1.50"), of("0"), of("NaN")}},
      {TypeKind::text, {Value(), of(""), of("é%_ "), of(text.substr(0, 100))}},
      {TypeKind::uuid, {of("00000000-0000-0000-0000-00000000000a")}},
      {TypeKind::zoned_time, {of("23:59:59.5Z")}},
      {TypeKind::zoned_timestamp, {of("-0001-01-01T00:00:00Z"), of("infinity")}}};
  for (const auto& [kind, values] : samples) {
    try {
      check_evaluation(condition, {kind}, values);
    } catch (const BadCondition& error) {
      require(error.place() >= 1 && error.place() <= text.size(), "a wrong type's place is in the condition");
    }
  }
}

}  // namespace

void fuzz_condition(Input& input) {
  const std::string_view text = input.piece();
  try {
    const Condition condition = parse_condition(text);
    check_rendering(condition);
    check_evaluation(condition, text);
  } catch (const BadCondition& error) {
    require(error.place() >= 1 && error.place() <= text.size() + 1, "an error's place is in the condition");
  }

  if (!is_utf8(text) || text.find('\0') != std::string_view::npos || text.size() > condition_bytes_max / 5)
    return;
  const Condition equal = parse_condition(standard_quoting.name(text) + '=' + standard_quoting.text(text));
  require(equal.operands.size() == 2 && equal.operands[0].text == text && equal.operands[1].text == text,
          "what is in quotes stays as it is");
  check_rendering(equal);
}

}  // namespace tailrace::fuzz
