#include "postgres/catalog/visibility.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"

namespace tailrace::postgres {

InvisibleTransactions::InvisibleTransactions(std::string_view snapshot) {
  // xmin:xmax:xid,xid,...
  std::vector<std::uint32_t> numbers;
  while (!snapshot.empty()) {
    const std::string_view digits = snapshot.substr(0, snapshot.find_first_of(":,"));
    const auto number = parse_integer<std::uint64_t>(digits);
    if (!number) throw Malformed("a snapshot is not a list of numbers");
    numbers.push_back(static_cast<std::uint32_t>(*number));
    snapshot.remove_prefix(std::min(digits.size() + 1, snapshot.size()));
  }
  if (numbers.size() < 2) throw Malformed("a snapshot has no bounds");
  first_unseen_ = numbers[1];
  running_.assign(numbers.begin() + 2, numbers.end());
  std::ranges::sort(running_);
}

bool InvisibleTransactions::contains(std::uint32_t xid) const {
  return static_cast<std::int32_t>(xid - first_unseen_) >= 0 || std::ranges::binary_search(running_, xid);
}

void StreamedTransactions::note(std::uint32_t xid) {
  const Lock lock(mutex_);
  entries_.push_back({count_++, xid});
}

StreamedTransactions::Mark StreamedTransactions::mark() const {
  const Lock lock(mutex_);
  return count_;
}

std::size_t StreamedTransactions::size() const {
  const Lock lock(mutex_);
  return entries_.size();
}

bool StreamedTransactions::has_none_before(Mark mark) const {
  const Lock lock(mutex_);
  return entries_.empty() || entries_.front().mark >= mark;
}

bool StreamedTransactions::are_visible(Connection& connection, Mark mark) {
  return are_visible([&] { return connection.query("SELECT pg_current_snapshot()").first().text(0); }, mark);
}

bool StreamedTransactions::are_visible(const std::function<std::string()>& take_snapshot, Mark mark) {
  if (has_none_before(mark)) return true;
  // The mutex is not held during the query, so the snapshot may be older than the list. That is safe: a
  // transaction that one snapshot shows is in every later one, on every connection to that server.
  const InvisibleTransactions invisible(take_snapshot());
  {
    const Lock lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return !invisible.contains(entry.xid); });
  }
  return has_none_before(mark);
}

}  // namespace tailrace::postgres
