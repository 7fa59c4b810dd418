#include "mysql/protocol/statement.h"

#include <algorithm>
#include <initializer_list>
#include "base/text.h"
#include "config/names.h"
#include "mysql/protocol/tokenizer.h"

namespace tailrace::mysql {
namespace {

class Classifier {
 public:
  explicit Classifier(const QueryEvent& query)
      : tokens_(query.text, query.backslash_escapes, query.from_mariadb), database_(query.database) {}

  Statement run() {
    skip_prefixes();
    result_.kind = read_verb();
    return std::move(result_);
  }

 private:
  using Kind = Statement::Kind;
  using Words = std::initializer_list<std::string_view>;

  bool next_is(Words words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return tokens_.peek().is(word); });
  }

  bool accept_any(Words words) {
    const bool found = next_is(words);
    if (found) tokens_.take();
    return found;
  }

  void skip_all(Words words) {
    while (next_is(words)) tokens_.take();
  }

  // Stops before the first of `words`, and says whether there is one.
  bool seek(Words words) {
    while (!tokens_.at_end() && !next_is(words)) tokens_.take();
    return !tokens_.at_end();
  }

  // MariaDB's SET STATEMENT ... FOR, and its ANALYZE, which runs what it explains.
  void skip_prefixes() {
    while (tokens_.accept("set") && tokens_.accept("statement") && seek({"for"})) tokens_.take();
    if (tokens_.accept("analyze")) skip_all({"format", "=", "json"});
  }

  void read_table() {
    if (!tokens_.peek().is_name()) return;
    TableName name{std::string(database_), tokens_.take().value()};
    if (tokens_.accept(".")) name = {std::move(name.table), tokens_.take().value()};
    result_.tables.push_back(std::move(name));
  }

  Kind read_verb() {
    if (tokens_.accept("begin")) return Kind::begin;
    if (tokens_.accept("commit")) return Kind::commit;
    if (tokens_.accept("rollback"))
      return tokens_.accept("to") ? read_savepoint(Kind::rollback_to_savepoint) : Kind::rollback;
    if (tokens_.accept("savepoint")) return read_savepoint(Kind::savepoint);
    if (tokens_.accept("xa")) return read_xa();
    if (tokens_.accept("truncate")) {
      tokens_.accept("table");
      read_table();
      return Kind::truncate;
    }
    if (tokens_.accept("create")) return read_create();
    if (tokens_.accept("alter")) return read_alter();
    if (tokens_.accept("drop")) return read_drop();
    if (tokens_.accept("rename")) return accept_any({"table", "tables"}) ? read_renames() : Kind::other;
    return read_write();
  }

  Kind read_savepoint(Kind kind) {
    // The server writes the name last, and no optional keyword before it.
    result_.name = config::lower_case(tokens_.take().value());
    return kind;
  }

  // The server writes every id as X'..',X'..',number.
  Kind read_xa() {
    if (accept_any({"start", "begin"})) return Kind::begin;
    const bool commits = tokens_.accept("commit");
    if (!commits && !tokens_.accept("rollback")) return Kind::other;
    const auto take_hex = [&] {
      tokens_.accept("x");
      std::string hex = config::lower_case(tokens_.take().value());
      tokens_.accept(",");
      return hex;
    };
    const std::string global = take_hex();
    const std::string branch = take_hex();
    result_.name = xid_text(global, branch, parse_integer<std::int64_t>(tokens_.take().raw).value_or(1));
    if (tokens_.accept("one")) return Kind::commit;
    return commits ? Kind::xa_commit : Kind::xa_rollback;
  }

  Kind read_create() {
    const bool replaces = tokens_.accept("or") && tokens_.accept("replace");
    skip_all({"unique", "fulltext", "spatial"});
    if (tokens_.accept("index")) return read_indexed_table();
    if (!tokens_.accept("table")) return Kind::other;
    skip_all({"if", "not", "exists"});
    read_table();
    // Under row logging the server leaves the SELECT out.
    if (seek({"select"})) return Kind::write;
    return replaces ? Kind::discard_rows : Kind::define;
  }

  Kind read_indexed_table() {
    seek({"on"});
    tokens_.take();
    read_table();
    return Kind::define;
  }

  Kind read_alter() {
    tokens_.accept("online");
    // IGNORE deletes the rows that a new unique index refuses.
    Kind kind = tokens_.accept("ignore") ? Kind::discard_rows : Kind::define;
    tokens_.accept("online");
    if (!tokens_.accept("table")) return Kind::other;
    skip_all({"if", "exists"});
    read_table();
    while (seek({"drop", "truncate", "discard", "import", "rename", "table"})) {
      const Token word = tokens_.take();
      // TABLE names the other side of an exchanged or converted partition.
      if (word.is("table") || (word.is("rename") && !next_is({"column", "index", "key"}))) {
        accept_any({"to", "as", "="});
        read_table();
        kind = Kind::discard_rows;
      } else if (next_is({"partition", "tablespace"})) {
        kind = Kind::discard_rows;
      }
    }
    return kind;
  }

  Kind read_drop() {
    if (tokens_.accept("index")) return read_indexed_table();
    const bool is_database = accept_any({"database", "schema"});
    if (!is_database && !accept_any({"table", "tables"})) return Kind::other;
    skip_all({"if", "exists"});
    if (is_database) {
      result_.name = tokens_.take().value();
      return Kind::drop_database;
    }
    do {
      read_table();
    } while (tokens_.accept(","));
    return Kind::discard_rows;
  }

  Kind read_renames() {
    skip_all({"if", "exists"});
    read_table();
    while (seek({"to", ","})) {
      tokens_.take();
      read_table();
    }
    return Kind::discard_rows;
  }

  Kind read_write() {
    if (accept_any({"insert", "replace"})) {
      skip_all({"low_priority", "delayed", "high_priority", "ignore", "into"});
      read_table();
    } else if (tokens_.accept("load")) {
      if (seek({"table"})) tokens_.take();
      read_table();
    } else if (tokens_.accept("update")) {
      skip_all({"low_priority", "ignore"});
      read_table_references({"set"});
    } else if (tokens_.accept("delete")) {
      if (seek({"from"})) tokens_.take();
      read_table_references({"where", "order", "limit", "returning"});
    } else if (!next_is({"select", "do", "with", "call", "("})) {
      // A SELECT is logged only if a function that it calls has written something.
      return Kind::other;
    }
    return Kind::write;
  }

  // Takes too many names rather than too few.
  void read_table_references(Words ends) {
    std::int64_t depth = 0;
    for (bool table_follows = true; !tokens_.at_end() && (depth > 0 || !next_is(ends));) {
      if (table_follows && tokens_.peek().is_name()) {
        read_table();
        table_follows = false;
        continue;
      }
      const bool opens = next_is({"("});
      depth += static_cast<int>(opens) - static_cast<int>(next_is({")"}));
      table_follows = (opens && table_follows) || next_is({",", "join", "straight_join", "using", "from"});
      tokens_.take();
    }
  }

  Tokenizer tokens_;
  std::string_view database_;
  Statement result_;
};

}  // namespace

Statement classify_statement(const QueryEvent& query) {
  if (query.text == "BEGIN") return {.kind = Statement::Kind::begin};
  return Classifier(query).run();
}

}  // namespace tailrace::mysql
