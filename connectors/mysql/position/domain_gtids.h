#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace::mysql {

// A MariaDB transaction.
struct DomainGtid {
  std::uint32_t domain = 0;
  std::uint32_t server_id = 0;
  std::uint64_t sequence = 0;

  // "domain-server-sequence", or nothing.
  static std::optional<DomainGtid> parse(std::string_view text);
  std::string text() const;

  // Only one server's numbers are sure to rise within a domain.
  bool is_at_or_after(const DomainGtid& other) const {
    return domain == other.domain && server_id == other.server_id && sequence >= other.sequence;
  }

  bool operator==(const DomainGtid&) const = default;
};

// MariaDB's GTID position: the last transaction of each domain.
class DomainGtids {
 public:
  static std::optional<DomainGtids> parse(std::string_view text);

  void add(const DomainGtid& gtid) { last_[gtid.domain] = gtid; }
  std::optional<DomainGtid> last_of(std::uint32_t domain) const;

  // Whether every transaction up to `other` is sure to lie before this position.
  bool contains(const DomainGtids& other) const;

  // One of these transactions that a server with this gtid_binlog_state has never logged.
  std::optional<DomainGtid> unknown_to(std::string_view binlog_state) const;

  std::string text() const;

  bool operator==(const DomainGtids&) const = default;

 private:
  std::map<std::uint32_t, DomainGtid> last_;
};

}  // namespace tailrace::mysql
