#include "nats/client/connection.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace tailrace::nats {
namespace {

// What the server last complained of, if anything.
std::pair<natsStatus, std::string> last_error_of(natsConnection* connection) {
  const char* text = nullptr;
  const natsStatus status = natsConnection_GetLastError(connection, &text);
  return {status, status == NATS_OK || text == nullptr ? "" : printable(text)};
}

}  // namespace

Inbox::Inbox(Connection& connection) : connection_(connection), prefix_("_INBOX." + random_id() + '.') {
  natsSubscription* made = nullptr;
  connection.check(
      natsConnection_SubscribeSync(&made, connection.session_.connection.get(), (prefix_ + '*').c_str()));
  subscription_.reset(made);
}

Inbox::~Inbox() {
  natsSubscription_Unsubscribe(subscription_.get());
  connection_.ended_.push_back(std::move(subscription_));
}

std::optional<Message> Inbox::next(Milliseconds wait) {
  natsMsg* message = nullptr;
  const natsStatus status = natsSubscription_NextMsg(&message, subscription_.get(), wait.count());
  if (status == NATS_OK || status == NATS_NO_RESPONDERS) return Message(message);
  if (status != NATS_TIMEOUT) connection_.check(status);
  check_stop(connection_.stop_);
  connection_.check_permissions();
  return std::nullopt;
}

Message Inbox::await(Milliseconds timeout) {
  // Slices are counted, so that a process that was frozen still looks at what came meanwhile.
  for (Milliseconds waited{0}; waited < timeout; waited += wait_slice) {
    if (std::optional<Message> message = next(wait_slice)) return std::move(*message);
  }
  connection_.give_up("no answer came in " + describe_seconds(static_cast<double>(timeout.count()) / 1000));
}

Connection::Connection(const BrokerSettings& settings, std::stop_token stop)
    : stop_(std::move(stop)), session_(log_in(settings, stop_)), answers_(*this) {}

Connection::~Connection() {
  natsConnection_Close(session_.connection.get());
}

bool Connection::is_lost() const {
  return natsConnection_IsClosed(session_.connection.get());
}

std::size_t Connection::payload_bytes_max() const {
  return static_cast<std::size_t>(natsConnection_GetMaxPayload(session_.connection.get()));
}

void Connection::publish(const std::string& subject, std::string_view data, const Headers& headers,
                         const char* reply_to) {
  natsMsg* made = nullptr;
  check(natsMsg_Create(&made, subject.c_str(), reply_to, data.data(), static_cast<int>(data.size())));
  const Owned<natsMsg, natsMsg_Destroy> message(made);
  headers.for_each([&](const char* name, const char* value) { check(natsMsgHeader_Add(made, name, value)); });
  check(natsConnection_PublishMsg(session_.connection.get(), made));
}

// nats.c has no flush that does not also wait for the server. That wait is of no interest.
void Connection::flush() {
  const natsStatus status = natsConnection_FlushTimeout(session_.connection.get(), wait_slice.count());
  if (status != NATS_TIMEOUT) check(status);
}

Message Connection::request(const std::string& subject, std::string_view data, const Headers& headers,
                            Milliseconds timeout) {
  check_stop(stop_);
  const std::string reply_to = answers_.new_subject();
  publish(subject, data, headers, reply_to.c_str());
  flush();
  for (;;) {
    Message answer = answers_.await(timeout);
    const bool is_awaited = answer.subject() == reply_to;
    if (is_awaited) ended_.clear();
    if (is_awaited || answer.is_no_responders()) return answer;
  }
}

void Connection::check_permissions() const {
  const auto [status, text] = last_error_of(session_.connection.get());
  if (status != NATS_NOT_PERMITTED) return;
  natsConnection_Close(session_.connection.get());
  throw Failure(fmt::format("NATS at {}: {}", server(), text),
                "give the user the permissions that docs/nats.md lists");
}

void Connection::check(natsStatus status) const {
  if (status == NATS_OK) return;
  if (status == NATS_TIMEOUT) give_up("it takes no more bytes");
  if (!is_lost()) give_up(describe_status(status));
  const std::string complaint = last_error_of(session_.connection.get()).second;
  give_up(complaint.empty() ? "the connection was lost" : "the connection was closed: " + complaint);
}

void Connection::give_up(std::string_view reason) const {
  natsConnection_Close(session_.connection.get());
  throw Outage(fmt::format("NATS at {}: {}", server(), reason),
               "see that the server is up, and in a cluster that most of the stream's replicas are");
}

}  // namespace tailrace::nats
