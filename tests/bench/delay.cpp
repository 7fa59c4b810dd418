// A distant server, on loopback: forwards TCP, and holds every byte for half a round trip each way.
//
// Usage: tailrace-delay PORT SERVER_PORT ROUND_TRIP_MS

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <deque>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

constexpr std::size_t piece_bytes = 256 << 10;
constexpr std::size_t held_bytes_max = 8 << 20;  // More than Linux lets a sender have in flight by default.
// To wake for each row that a walsender writes would take a core from the programs that are measured.
constexpr std::chrono::microseconds pause_after_short_read(200);

struct Piece {
  Clock::time_point due;
  std::string bytes;  // None at the end of the stream.
};

void check(bool holds, const char* call) {
  if (!holds) throw std::system_error(errno, std::generic_category(), call);
}

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

sockaddr_in loopback(const std::string& port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(std::stoi(port))),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

// A negative socket is never readable.
bool becomes_readable(int socket, Clock::time_point deadline) {
  const std::int64_t wait_ns = std::max(nanoseconds(deadline - Clock::now()), nanoseconds(0)).count();
  const timespec timeout{.tv_sec = wait_ns / std::nano::den, .tv_nsec = wait_ns % std::nano::den};
  pollfd watched{.fd = socket, .events = POLLIN};
  return ppoll(&watched, 1, &timeout, nullptr) > 0;
}

// Reads on while earlier pieces wait, so the delay does not add up.
void carry(int from, int to, nanoseconds delay) {
  std::vector<char> buffer(piece_bytes);
  std::deque<Piece> held;
  std::size_t held_bytes = 0;
  for (bool has_ended = false; !has_ended || !held.empty();) {
    const bool has_room = !has_ended && held_bytes < held_bytes_max;
    if (held.empty() || becomes_readable(has_room ? from : -1, held.front().due)) {
      const std::size_t size = std::max<ssize_t>(recv(from, buffer.data(), buffer.size(), 0), 0);
      held.push_back({Clock::now() + delay, std::string(buffer.data(), size)});
      held_bytes += size;
      has_ended = size == 0;
      if (size < piece_bytes / 4) std::this_thread::sleep_for(pause_after_short_read);
    }
    for (; !held.empty() && held.front().due <= Clock::now(); held.pop_front()) {
      if (!send_all(to, held.front().bytes)) return;
      held_bytes -= held.front().bytes.size();
    }
  }
  shutdown(to, SHUT_WR);
}

void serve(int client, sockaddr_in address, nanoseconds round_trip) {
  std::this_thread::sleep_for(round_trip);  // TCP's handshake.
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    for (const int end : {client, server}) turn_on(end, IPPROTO_TCP, TCP_NODELAY);
    const std::jthread answers(carry, server, client, round_trip / 2);
    carry(client, server, round_trip / 2);
  }
  close(server);
  close(client);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const sockaddr_in own = loopback(arguments.at(0));
    const sockaddr_in server = loopback(arguments.at(1));
    const nanoseconds round_trip = std::chrono::milliseconds(std::stoi(arguments.at(2)));

    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    turn_on(listener, SOL_SOCKET, SO_REUSEADDR);
    check(bind(listener, reinterpret_cast<const sockaddr*>(&own), sizeof own) == 0, "bind");
    check(listen(listener, SOMAXCONN) == 0, "listen");
    std::cerr << "listening\n";
    while (true) {
      const int client = accept(listener, nullptr, nullptr);
      check(client >= 0 || errno == ECONNABORTED, "accept");
      if (client >= 0) std::thread(serve, client, server, round_trip).detach();
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
