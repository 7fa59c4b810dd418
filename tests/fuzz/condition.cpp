// One piece: a condition, which also serves as a text and as a column's name.
#include "config/condition.h"

#include "base/error.h"
#include "base/text.h"
#include "mysql/client/sql.h"
#include "mysql/protocol/tokenizer.h"
#include "postgres/client/sql.h"
#include "targets.h"
#include "transform/condition_sql.h"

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

}  // namespace

void fuzz_condition(Input& input) {
  const std::string_view text = input.piece();
  try {
    check_rendering(parse_condition(text));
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
