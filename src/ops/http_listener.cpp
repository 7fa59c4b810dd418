#include "ops/http_listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace tailrace::ops {
namespace {

constexpr std::size_t connections_max = 48;
constexpr std::ptrdiff_t streams_max = 16;
constexpr std::size_t request_bytes_max = std::size_t{32} << 10U;
constexpr std::chrono::seconds request_timeout{5};
constexpr std::chrono::seconds response_timeout{30};
constexpr std::chrono::seconds close_timeout{1};

constexpr std::string_view common_headers =
    "Connection: close\r\n"
    "Allow: GET, HEAD\r\n"
    "Cache-Control: no-store\r\n"
    "X-Accel-Buffering: no\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:\r\n";

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Descriptor listen_on(const Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  std::string reason = "no such host";
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first) == 0) {
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
      Descriptor listener(socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      if (listener.is_open()) {
        set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
        if (entry->ai_family == AF_INET6) set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        // The kernel hands a connection over only once its request has arrived. So a probe is answered as
        // soon as it is accepted, before another client could displace it.
        set_option(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, request_timeout.count());
        if (bind(listener.get(), entry->ai_addr, entry->ai_addrlen) == 0 &&
            listen(listener.get(), SOMAXCONN) == 0) {
          return listener;
        }
      }
      reason = system_message(errno);
    }
  }
  throw Failure(fmt::format("cannot listen on port {} of {}: {}", address.port, address.host, reason),
                "set http.listen to an address of this machine, with a port that is free");
}

// A target is a path or a whole URL (RFC 9112, 3.2).
std::string_view path_of_target(std::string_view target) {
  target = target.substr(0, target.find('?'));
  const std::size_t scheme_end = target.find("://");
  if (target.starts_with('/') || scheme_end == std::string_view::npos) return target;
  const std::size_t path = target.find('/', scheme_end + 3);
  return path == std::string_view::npos ? "/" : target.substr(path);
}

HttpResponse refusal(std::string_view status) {
  return {status, "text/plain", [] { return std::make_shared<const std::string>(); }};
}

}  // namespace

// One client, whose socket never blocks.
class HttpListener::Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  // When it is closed at the latest, unless it gets to its next phase.
  Clock::time_point deadline() const { return deadline_; }
  bool is_over() const { return phase_ == Phase::closed || Clock::now() >= deadline_; }
  bool is_stream() const { return response_.is_stream; }
  bool awaits_first_body() const { return phase_ == Phase::awaiting_body && !has_sent_head_; }

  pollfd poll_entry() const {
    if (phase_ == Phase::writing) return {socket_.get(), POLLOUT, 0};
    if (phase_ == Phase::awaiting_body) return {socket_.get(), 0, 0};
    return {socket_.get(), POLLIN, 0};
  }

  // Reads and writes as much as it can without waiting. Unless `may_stream`, a stream ends after its first
  // part.
  void advance(const Handler& handler, bool may_stream) {
    if (phase_ == Phase::reading) read_request(handler, may_stream);
    if (phase_ == Phase::awaiting_body) take_body();
    if (phase_ == Phase::writing) write_response();
    if (phase_ == Phase::closing) receive(nullptr);
  }

  void close() { phase_ = Phase::closed; }

 private:
  enum class Phase : std::uint8_t { reading, awaiting_body, writing, closing, closed };

  void enter(Phase phase, Clock::duration timeout) {
    phase_ = phase;
    deadline_ = Clock::now() + timeout;
  }

  void receive(std::string* into) {
    std::array<char, 8192> block{};
    const ssize_t count = recv(socket_.get(), block.data(), block.size(), 0);
    if (count == 0 || (count < 0 && errno != EAGAIN)) close();
    if (count > 0 && into != nullptr) into->append(block.data(), count);
  }

  void read_request(const Handler& handler, bool may_stream) {
    receive(&request_);
    request_.erase(0, request_.find_first_not_of("\r\n"));  // Empty lines may come first (RFC 9112, 2.2).
    const bool is_whole =
        request_.find("\n\r\n") != std::string::npos || request_.find("\n\n") != std::string::npos;
    if (!is_whole && request_.size() < request_bytes_max) return;
    response_ = is_whole ? route(handler) : refusal("431 Request Header Fields Too Large");
    is_head_ = request_.starts_with("HEAD ");
    response_.is_stream = response_.is_stream && may_stream && !is_head_;
    enter(Phase::awaiting_body, response_timeout);
  }

  HttpResponse route(const Handler& handler) const {
    const std::string_view line = std::string_view(request_).substr(0, request_.find('\n'));
    const std::size_t method_end = line.find(' ');
    const std::size_t target_end = line.rfind(" HTTP/1.");
    if (target_end == std::string_view::npos || target_end == method_end) return refusal("400 Bad Request");
    const std::string_view method = line.substr(0, method_end);
    if (method != "GET" && method != "HEAD") return refusal("405 Method Not Allowed");
    const std::string_view target = line.substr(method_end + 1, target_end - method_end - 1);
    return handler(path_of_target(target));
  }

  void take_body() {
    body_ = response_.body();
    if (!body_) return;
    if (!has_sent_head_) {
      // A stream has no length, and ends with its connection.
      head_ = fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\n{}{}{}\r\n", response_.status,
                          response_.content_type, common_headers,
                          response_.location.empty() ? "" : "Location: " + response_.location + "\r\n",
                          is_stream() ? "" : fmt::format("Content-Length: {}\r\n", body_->size()));
    }
    has_sent_head_ = true;
    unsent_ = {head_, is_head_ ? std::string_view() : *body_};
    enter(Phase::writing, response_timeout);
  }

  void write_response() {
    for (std::string_view& part : unsent_) {
      if (part.empty()) continue;
      const ssize_t count = send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) close();
      if (count > 0) part.remove_prefix(count);
      if (!part.empty()) return;
    }
    head_.clear();
    body_.reset();
    if (is_stream()) {
      enter(Phase::awaiting_body, response_timeout);
    } else {
      // Closing a socket with unread input resets it, which can cost the client the response.
      shutdown(socket_.get(), SHUT_WR);
      enter(Phase::closing, close_timeout);
    }
  }

  Descriptor socket_;
  Phase phase_ = Phase::reading;
  Clock::time_point deadline_ = Clock::now() + request_timeout;
  std::string request_;
  HttpResponse response_;
  bool is_head_ = false;
  bool has_sent_head_ = false;
  std::string head_;
  SharedText body_;
  std::array<std::string_view, 2> unsent_;  // Of the head and of the body.
};

HttpListener::HttpListener(const Address& address, Handler handler)
    : handler_(std::move(handler)),
      socket_(listen_on(address)),
      thread_("http", [this](const std::stop_token& stop) { run(stop); }) {}

HttpListener::~HttpListener() = default;

void HttpListener::run(const std::stop_token& stop) {
  constexpr Milliseconds body_wait{5};
  lower_thread_priority();
  std::vector<pollfd> entries;
  while (!stop.stop_requested()) {
    entries.clear();
    for (const Connection& connection : connections_) entries.push_back(connection.poll_entry());
    entries.push_back({socket_.get(), POLLIN, 0});
    const Milliseconds wait =
        std::ranges::any_of(connections_, &Connection::awaits_first_body) ? body_wait : wait_slice;
    poll(entries.data(), entries.size(), static_cast<int>(wait.count()));

    auto entry = entries.begin();
    for (Connection& connection : connections_) {
      if ((entry->revents & (POLLERR | POLLHUP)) != 0) connection.close();
      if (entry->revents != 0 || entry->events == 0) serve(connection);
      ++entry;
    }
    connections_.remove_if([](const Connection& connection) { return connection.is_over(); });
    if (entries.back().revents != 0) accept_clients();
  }
}

void HttpListener::accept_clients() {
  // Accept few at a time, so that the open connections are served before they are displaced.
  constexpr int clients_per_turn = 8;
  for (int i = 0; i < clients_per_turn; ++i) {
    Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!client.is_open()) {
      // With no descriptor or memory to spare, the client stays queued. Pause, or the loop would spin.
      if (errno != EAGAIN && errno != ECONNABORTED) sleep_for(Milliseconds(10), {});
      return;
    }
    if (connections_.size() == connections_max) {
      // Close the one whose deadline is nearest, and streams last. That picks a client that has its answer or
      // is slow to ask, before one that is being answered.
      connections_.erase(std::ranges::min_element(connections_, {}, [](const Connection& connection) {
        return std::pair(connection.is_stream(), connection.deadline());
      }));
    }
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    serve(connections_.emplace_back(std::move(client)));
  }
}

void HttpListener::serve(Connection& connection) {
  connection.advance(handler_, std::ranges::count_if(connections_, &Connection::is_stream) < streams_max);
}

void lower_thread_priority() {
  constexpr int niceness = 10;
  setpriority(PRIO_PROCESS, gettid(), niceness);
}

}  // namespace tailrace::ops
