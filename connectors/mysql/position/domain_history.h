#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include "mysql/position/domain_gtids.h"

namespace tailrace::mysql {

// The highest sequence number of each server in each of MariaDB's domains, as in gtid_binlog_state.
//
// A server that is asked for the log after a GTID skips all that it has before that GTID, even transactions
// that the previous server never had. Comparing the two histories is the only way to notice those.
class DomainHistory {
 public:
  static std::optional<DomainHistory> parse(std::string_view text);
  // Decodes the body of a Gtid_list event. Throws Malformed.
  static DomainHistory decode(std::string_view bytes);

  void add(const DomainGtid& gtid);
  void add(const DomainHistory& other);

  bool empty() const { return highest_.empty(); }
  bool has(const DomainGtid& gtid) const;
  bool has_domain(std::uint32_t domain) const;

  DomainHistory without(const DomainHistory& other) const;
  // Returns what `listed` has and this history lacks, in the domains that this history knows.
  DomainHistory unseen_in(const DomainHistory& listed) const;
  // Copies from `listed` each domain that this history does not know yet, if `listed` reaches as far as
  // `position` in it.
  void learn(const DomainHistory& listed, const DomainGtids& position);

  std::string text() const;

  bool operator==(const DomainHistory&) const = default;

 private:
  template <typename Predicate>
  DomainHistory those(Predicate wanted) const;

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> highest_;  // By domain and server.
};

}  // namespace tailrace::mysql
