#include "postgres/log/wal_stream.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <thread>

#include "base/beat.h"
#include "base/log.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/log/messages.h"

namespace tailrace::postgres {
namespace {

// Asking for a reply makes the server say how far it has read, even while it has nothing to send.
constexpr Milliseconds ask_interval{1000};

}  // namespace

WalStream::WalStream(std::unique_ptr<Connection> connection, const std::string& slot,
                     const std::vector<std::string>& publications, Lsn from)
    : connection_(std::move(connection)), wake_event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_event_.is_open()) throw Outage("cannot wait for the log: " + system_message(errno));
  // Logical messages are asked for even if no topic wants them. They count in the numbering of a
  // transaction's changes, which must not depend on the configuration.
  const char* messages = connection_->server_version() >= messages_version ? ", messages 'true'" : "";
  connection_->query(
      fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}{})",
                  sql::name(slot), from.text(), sql::text(sql::names(publications)), messages));
}

WalStream::~WalStream() {
  try {
    if (flushed_ != flushed_sent_) send_status(false);
  } catch (const Error& error) {
    log::debug("the last position was not confirmed: {}", error.what());
  }
}

std::optional<pgoutput::Frame> WalStream::next(Milliseconds nap_time, Milliseconds wait) {
  if (auto frame = take()) return frame;
  for (const auto begun = Clock::now();;) {
    connection_->receive();
    if (auto frame = take()) return frame;
    keep_alive();
    const auto waited = Clock::now() - begun;
    if (waited < nap_time) {
      std::this_thread::sleep_for(std::chrono::microseconds(300));
      continue;
    }
    // A long wait ends when the next status update is due.
    const Clock::time_point due = flushed_ == flushed_sent_ ? ask_at_ : sent_at_ + wait_slice;
    const Clock::duration rest = std::min<Clock::duration>(wait, due - begun) - waited;
    const Milliseconds left = std::max(std::chrono::ceil<Milliseconds>(rest), Milliseconds::zero());
    if (!connection_->wait_for_input(left, wake_event_.get()) || left == Milliseconds::zero())
      return std::nullopt;
  }
}

void WalStream::wake() {
  ::eventfd_write(wake_event_.get(), 1);
}

std::optional<pgoutput::Frame> WalStream::take() {
  const std::span<char> bytes = connection_->take_copy_data();
  if (bytes.empty()) {
    if (connection_->copy_ended()) throw lost_connection("the server ended the stream");
    return std::nullopt;
  }
  const pgoutput::Frame frame = pgoutput::parse_frame({bytes.data(), bytes.size()});
  received_ = std::max(received_, frame.lsn);
  // A server that is shutting down asks again and again until its last position is confirmed, so the
  // replies are spaced out.
  constexpr Milliseconds reply_gap_min{10};
  if (frame.reply_requested) {
    std::this_thread::sleep_until(sent_at_ + reply_gap_min);
    send_status(false);
  }
  return frame;
}

void WalStream::keep_alive() {
  const auto now = Clock::now();
  if (now >= ask_at_) {
    ask_at_ = now + until_next_beat(ask_interval);
    send_status(true);
  } else if (flushed_ != flushed_sent_ && now - sent_at_ >= wait_slice) {
    send_status(false);
  }
}

void WalStream::send_status(bool request_reply) {
  connection_->send_copy_data(
      pgoutput::status_update(std::max(received_, flushed_), flushed_, wall_time_ns() / 1000, request_reply));
  flushed_sent_ = flushed_;
  sent_at_ = Clock::now();
}

}  // namespace tailrace::postgres
