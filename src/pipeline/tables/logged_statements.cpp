#include "pipeline/tables/logged_statements.h"

#include <algorithm>

namespace tailrace {
namespace {

// Returns true if this was the last statement of the list.
bool strike_statement(std::vector<std::string>& statements, const std::string& statement) {
  return std::erase(statements, statement) > 0 && statements.empty();
}

}  // namespace

std::string truncate_statement(std::uint64_t xid) {
  return "truncate " + std::to_string(xid);
}

std::string add_column_statement(const std::string& column) {
  return "add " + column;
}

bool is_explained(Drift& drift, const TableState& table) {
  return std::ranges::any_of(table.logged_statements, [&](const std::string& statement) {
    return strike_statement(drift.unless_logged, statement);
  });
}

void add_cause(std::vector<std::string>& unless_logged, const Drift& cause) {
  if (unless_logged.empty() || cause.unless_logged.empty()) {
    unless_logged.clear();
  } else {
    unless_logged.insert(unless_logged.end(), cause.unless_logged.begin(), cause.unless_logged.end());
  }
}

void note_statement(TableState& table, const std::string& statement) {
  constexpr std::size_t statements_kept = 32;
  if (strike_statement(table.behind_unless_logged, statement)) table.behind.clear();
  for (auto job = table.jobs.begin(); job != table.jobs.end();) {
    const bool is_needless =
        !job->has_begun && job->after.empty() && strike_statement(job->unless_logged, statement);
    job = is_needless ? table.jobs.erase(job) : job + 1;
  }
  std::vector<std::string>& kept = table.logged_statements;
  if (kept.size() >= statements_kept) kept.erase(kept.begin());
  kept.push_back(statement);
}

}  // namespace tailrace
