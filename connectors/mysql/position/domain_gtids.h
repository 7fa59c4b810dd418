#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace::mysql {

// The GTID of a MariaDB transaction.
struct DomainGtid {
  std::uint32_t domain = 0;
  std::uint32_t server_id = 0;
  std::uint64_t sequence = 0;

  // Parses "domain-server-sequence". Returns nothing for other text.
  static std::optional<DomainGtid> parse(std::string_view text);
  std::string text() const;

  // Sequence numbers are sure to rise only for one server within one domain, so GTIDs of different servers do
  // not compare.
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

  // Returns one of these GTIDs that a server with this gtid_binlog_state has never logged, if there is one.
  std::optional<DomainGtid> unknown_to(std::string_view binlog_state) const;

  std::string text() const;

  bool operator==(const DomainGtids&) const = default;

 private:
  std::map<std::uint32_t, DomainGtid> last_;
};

}  // namespace tailrace::mysql
