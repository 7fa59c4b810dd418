#include "config/source_hosts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/text_input.h"

namespace tailrace::config {
namespace {

constexpr std::size_t hosts_max = 16;

std::string read_host(const Field& field) {
  std::string host = field.text();
  if (host.starts_with('/')) return host;
  if (std::ranges::count(host, ':') == 1 || host.find_first_of("/@ =,") != std::string::npos) {
    field.refuse("must be only a host name, an address or a socket's path",
                 "give port, user, password and database as keys of their own, and several servers as hosts");
  }
  if (host.starts_with('[') && host.ends_with(']')) return host.substr(1, host.size() - 2);
  return host;
}

// No message repeats the text, which could be a URL with a password.
Address read_address(const Field& item, std::string_view text, std::uint16_t port) {
  std::string_view host = text;
  const std::size_t colon = text.rfind(':');
  const bool has_port = colon != std::string_view::npos && !text.ends_with(']');
  if (has_port) host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  const bool is_path = host.starts_with('/');
  if (host.empty() || (!is_path && host.find_first_of("/@ =;[]") != std::string_view::npos)) {
    item.refuse("has an entry that is not host:port",
                "write [db1:5432, db2:5432], and give user, password and database as keys of their own");
  }
  if (!is_path && !bracketed && host.find(':') != std::string_view::npos) {
    item.refuse("has an IPv6 address without brackets",
                "write it as \"[2001:db8::1]:5432\", with the quotes");
  }
  if (has_port) port = parse_integer<std::uint16_t>(text.substr(colon + 1)).value_or(0);
  if (port == 0)
    item.refuse("has a port that is not a number from 1 to 65535", "correct it, or leave it out");
  return {std::string(host), port};
}

std::vector<Address> read_hosts(const Field& field, std::uint16_t default_port) {
  std::vector<Address> hosts;
  for (const Field& item : field.items()) {
    const std::string text = item.text();
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find(',', start), text.size());
      Address address =
          read_address(item, trimmed(std::string_view(text).substr(start, end - start)), default_port);
      if (std::ranges::count(hosts, address) > 0)
        item.refuse("names a server twice", "remove one of the two");
      if (hosts.size() == hosts_max) {
        item.refuse(fmt::format("has more than {} entries", hosts_max),
                    "list only the servers that can become the primary");
      }
      hosts.push_back(std::move(address));
      start = end + 1;
    }
  }
  if (hosts.empty()) field.refuse("is empty", "give at least one host:port");
  return hosts;
}

}  // namespace

void read_addresses(const Section& section, SourceSettings& source) {
  const std::optional<Field> hosts = section.find("hosts");
  const std::optional<Field> host = section.find("host");
  const std::optional<Field> port = section.find("port");
  if (!hosts) {
    if (host) source.host = read_host(*host);
    if (port) source.port = static_cast<std::uint16_t>(port->integer(1, 65535));
    return;
  }
  if (const std::optional<Field>& other = host ? host : port) {
    other->refuse("cannot be used with source.hosts",
                  "remove it, and write each entry of hosts as host:port");
  }
  source.hosts = read_hosts(*hosts, source.port);
  source.host = source.hosts.front().host;
  source.port = source.hosts.front().port;
}

}  // namespace tailrace::config
