#include "mysql/log/socket_dump.h"

#include <cstring>
#include "base/error.h"
#include "mysql/protocol/dump_request.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t read_ahead_bytes = std::size_t{1} << 20U;

}  // namespace

SocketDump::SocketDump(const Connection& sibling, const LogPosition& from, std::uint32_t server_id,
                       const std::stop_token& stop)
    : follows_(server_id != 0), connection_(sibling.open_another(stop)) {
  // From MariaDB 11.4 on, events inside a transaction have no offset. It takes all their sizes to find it.
  const bool needs_every_event = sibling.flavor() == Flavor::mariadb && sibling.version() >= 110400;
  const DumpRequest request = request_dump(from, server_id, needs_every_event);
  for (const std::string& statement : request.statements) connection_->query(statement);
  connection_->wire().send_command(request.command, request.arguments);
  receiver_ = std::jthread([this](const std::stop_token& closing) {
    std::exception_ptr failure;
    try {
      receive(closing);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    receiver_done_ = true;
    arrived_.notify_one();
  });
}

SocketDump::~SocketDump() {
  connection_->wire().sever();
}

void SocketDump::receive(const std::stop_token& closing) {
  Wire& wire = connection_->wire();
  while (!closing.stop_requested()) {
    std::string_view packet = wire.read_packet();
    if (!packet.starts_with('\0')) {
      if (follows_) throw Outage("MySQL stopped sending its binlog");
      return;
    }
    packet.remove_prefix(1);

    std::unique_lock lock(mutex_);
    if (!emptied_.wait(lock, closing, [&] { return received_.size() < read_ahead_bytes; })) return;
    const std::size_t size = packet.size();
    received_.append({reinterpret_cast<const char*>(&size), sizeof size});
    received_.append(packet);
    lock.unlock();
    arrived_.notify_one();
  }
}

bool SocketDump::refill(Clock::time_point deadline) {
  if (taken_.capacity() > 4 * read_ahead_bytes) taken_ = {};
  taken_.clear();
  std::unique_lock lock(mutex_);
  if (!arrived_.wait_until(lock, deadline, [&] { return received_.size() > 0 || receiver_done_; }))
    return false;
  if (received_.size() == 0) {
    if (failure_) std::rethrow_exception(failure_);
    ended_ = true;
    return false;
  }
  std::swap(taken_, received_);
  unread_ = taken_.view();
  lock.unlock();
  emptied_.notify_one();
  return true;
}

std::optional<std::string_view> SocketDump::next(Clock::time_point deadline) {
  if (unread_.empty() && !refill(deadline)) return std::nullopt;
  std::size_t size = 0;
  std::memcpy(&size, unread_.data(), sizeof size);
  const std::string_view event = unread_.substr(sizeof size, size);
  unread_.remove_prefix(sizeof size + size);
  return event;
}

}  // namespace tailrace::mysql
