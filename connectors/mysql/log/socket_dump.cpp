#include "mysql/log/socket_dump.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <utility>
#include "base/error.h"
#include "mysql/protocol/dump_request.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t read_ahead_bytes = std::size_t{1} << 20U;
constexpr std::size_t copied_bytes_max = 4 * read_ahead_bytes;
constexpr std::size_t waking_bytes = read_ahead_bytes / 4;

// Whether more events of its transaction must follow this one, and the reader can deliver nothing until then.
bool is_never_last(std::string_view event) {
  if (event.size() < event_header_bytes) return false;
  const EventRole role = parse_event(event).role();
  return role == EventRole::group_start || role == EventRole::table_map || role == EventRole::rows;
}

// Gives the memory under these bytes back to the system. They read as zeros afterwards.
void discard_pages(std::string_view bytes) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* start = const_cast<char*>(bytes.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  std::size_t size = bytes.size();
  if (std::align(page, page, start, size)) ::madvise(start, size - size % page, MADV_DONTNEED);
}

}  // namespace

SocketDump::SocketDump(const Connection& sibling, const LogPosition& from, std::uint32_t server_id,
                       const std::stop_token& stop)
    : follows_(server_id != 0), connection_(sibling.open_another(stop, Connection::Use::bulk)) {
  // From MariaDB 11.4 on, events inside a transaction carry no offset. Their offsets are found by adding up
  // sizes, so the server must leave no event out.
  const bool needs_every_event = sibling.flavor() == Flavor::mariadb && sibling.version() >= 110400;
  const DumpRequest request = request_dump(from, server_id, needs_every_event);
  for (const std::string& statement : request.statements) connection_->query(statement);
  connection_->direct().send_command(request.command, request.arguments);
  // The server sends a heartbeat each second, and the destructor ends the receiver's wait at once.
  if (follows_) connection_->expect_pauses(Milliseconds(1200));
  receiver_ = Thread("binlog", [this](const std::stop_token& closing) {
    std::exception_ptr failure;
    try {
      receive(closing);
    } catch (...) {
      failure = std::current_exception();
    }
    const Lock lock(mutex_);
    failure_ = failure;
    receiver_done_ = true;
    arrived_.notify_all();
  });
}

SocketDump::~SocketDump() {
  connection_->sever();
}

void SocketDump::wake() {
  const Lock lock(mutex_);
  is_woken_ = true;
  arrived_.notify_all();
}

void SocketDump::receive(const std::stop_token& closing) {
  DirectDriver& driver = connection_->direct();
  while (!closing.stop_requested()) {
    // A zero byte comes before each event. Any other packet marks the end of the log.
    std::string_view packet = driver.read_packet();
    if (!packet.starts_with('\0')) {
      if (follows_) throw Outage("MySQL stopped sending its binlog");
      return;
    }
    packet.remove_prefix(1);
    if (packet.size() > copied_bytes_max) {
      lend(packet, closing);
    } else if (store(packet, closing)) {
      arrived_.notify_all();
    }
  }
}

bool SocketDump::store(std::string_view event, const std::stop_token& closing) {
  const Lock lock(mutex_);
  const auto has_room = [&]() REQUIRES(mutex_) { return received_.size() < read_ahead_bytes; };
  if (!has_room() && !emptied_.wait(mutex_, has_room, closing)) return false;
  const std::size_t size = event.size();
  received_.append({reinterpret_cast<const char*>(&size), sizeof size});
  received_.append(event);
  return received_.size() >= waking_bytes || !is_never_last(event);
}

void SocketDump::lend(std::string_view event, const std::stop_token& closing) {
  {
    const Lock lock(mutex_);
    lent_ = event;
    arrived_.notify_all();
    if (!emptied_.wait(mutex_, [&]() REQUIRES(mutex_) { return lent_.empty(); }, closing)) return;
  }
  // libmariadb never shrinks its buffer.
  discard_pages(event);
}

bool SocketDump::refill(Clock::time_point deadline) {
  if (taken_.capacity() > 4 * read_ahead_bytes) taken_ = {};
  taken_.clear();
  const Lock lock(mutex_);
  if (std::exchange(is_borrowed_, false)) {
    lent_ = {};
    emptied_.notify_all();
  }
  const auto has_news = [&]() REQUIRES(mutex_) {
    return received_.size() > 0 || !lent_.empty() || receiver_done_;
  };
  const auto may_go_on = [&]() REQUIRES(mutex_) { return has_news() || is_woken_; };
  arrived_.wait_for(mutex_, deadline - Clock::now(), may_go_on);
  is_woken_ = false;
  if (!has_news()) return false;
  if (received_.size() == 0 && !lent_.empty()) {
    unread_ = lent_;
    is_borrowed_ = true;
    return true;
  }
  if (received_.size() == 0) {
    if (failure_) std::rethrow_exception(failure_);
    ended_ = true;
    return false;
  }
  std::swap(taken_, received_);
  unread_ = taken_.view();
  emptied_.notify_all();
  return true;
}

std::optional<std::string_view> SocketDump::next(Clock::time_point deadline) {
  if (unread_.empty() && !refill(deadline)) return std::nullopt;
  if (is_borrowed_) return std::exchange(unread_, {});
  std::size_t size = 0;
  std::memcpy(&size, unread_.data(), sizeof size);
  const std::string_view event = unread_.substr(sizeof size, size);
  unread_.remove_prefix(sizeof size + size);
  return event;
}

}  // namespace tailrace::mysql
