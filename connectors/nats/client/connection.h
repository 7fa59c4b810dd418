#pragma once

#include <nats/nats.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/owned.h"
#include "config/settings.h"
#include "nats/client/login.h"
#include "nats/client/message.h"

namespace tailrace::nats {

class Connection;

using Subscription = Owned<natsSubscription, natsSubscription_Destroy>;

// Subjects that only this client listens on, for answers. It must not outlive its connection.
class Inbox {
 public:
  explicit Inbox(Connection& connection);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  // One that it has not given before.
  std::string new_subject() { return prefix_ + std::to_string(++subjects_); }

  // Waits at most `wait`, which should be short: only then does it look at the stop token.
  std::optional<Message> next(Milliseconds wait);
  // Throws Outage if nothing comes in time.
  Message await(Milliseconds timeout);

 private:
  Connection& connection_;
  std::string prefix_;
  std::uint64_t subjects_ = 0;
  Subscription subscription_;
};

// A connection to one server, for one thread at a time. Calls throw Outage once it is lost, Failure if the
// server denies a permission, and Interrupted if a stop is requested while they wait.
class Connection {
 public:
  Connection(const BrokerSettings& settings, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }
  const std::stop_token& stop() const { return stop_; }
  const std::string& server() const { return session_.server; }
  bool is_lost() const;
  // The most that a message's headers and data may hold together.
  std::size_t payload_bytes_max() const;

  // The message leaves within about a millisecond, or at flush().
  void publish(const std::string& subject, std::string_view data, const Headers& headers = {},
               const char* reply_to = nullptr);
  void flush();
  Message request(const std::string& subject, std::string_view data, const Headers& headers,
                  Milliseconds timeout);

  // Throws if the server has refused something for lack of a permission. It sends no answer then.
  void check_permissions() const;

 private:
  friend class Inbox;

  void check(natsStatus status) const;
  [[noreturn]] void give_up(std::string_view reason) const;

  std::stop_token stop_;
  Session session_;
  // nats.c 3.4 may still hand a message to a subscription that has ended. So each is kept until the thread
  // that reads the socket has gone on to a later message, or has been joined.
  std::vector<Subscription> ended_;
  Inbox answers_;
};

}  // namespace tailrace::nats
