#include "mysql/catalog/visibility.h"

#include <sstream>

namespace tailrace::mysql {

std::set<std::string> owned_transactions(std::string_view gtid_owned) {
  // source:number#thread:number#thread,source:tag:number#thread
  std::set<std::string> owned;
  std::istringstream sources{std::string(gtid_owned)};
  for (std::string of_source; std::getline(sources >> std::ws, of_source, ',');) {
    std::istringstream parts(of_source);
    std::string source;
    for (std::string part; std::getline(parts, part, ':');) {
      if (part.find('#') == std::string::npos) {
        source += part + ':';
      } else {
        owned.insert(source + part);
      }
    }
  }
  return owned;
}

void CommitHorizon::set() {
  set_at_ = Clock::now();
  if (server_.flavor == Flavor::mariadb) {
    logged_ = load_log_status(connection_, server_).end.place;
  } else if (server_.has_gtids()) {
    owned_ = load_owned();
  }
}

bool CommitHorizon::is_passed() {
  if (server_.flavor == Flavor::mariadb) return !load_visible_place().is_before(logged_);
  if (server_.has_gtids()) {
    // A session owns a GTID from before it is logged until its commit is visible.
    const std::set<std::string> now = owned_.empty() ? owned_ : load_owned();
    std::erase_if(owned_, [&](const std::string& transaction) { return !now.contains(transaction); });
    return owned_.empty();
  }
  if (has_no_anonymous_commit()) return true;
  needs_lock_ = Clock::now() - set_at_ > Milliseconds(500);
  return needs_lock_;
}

std::set<std::string> CommitHorizon::load_owned() {
  return owned_transactions(connection_.query_cell("SELECT @@GLOBAL.gtid_owned").value_or(""));
}

FilePlace CommitHorizon::load_visible_place() {
  connection_.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  FilePlace place = load_snapshot_place(connection_);
  connection_.query("COMMIT");
  return place;
}

bool CommitHorizon::has_no_anonymous_commit() {
  const auto rows = connection_.query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'");
  return !rows.empty() && rows.front().at(1) == "0";
}

}  // namespace tailrace::mysql
