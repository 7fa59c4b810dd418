#include "mysql/position/domain_history.h"

#include <algorithm>
#include "base/byte_reader.h"
#include "base/text.h"

namespace tailrace::mysql {

std::optional<DomainHistory> DomainHistory::parse(std::string_view text) {
  DomainHistory history;
  for (const std::string_view piece : split_trimmed(text, ',')) {
    const auto gtid = DomainGtid::parse(piece);
    if (!gtid) return std::nullopt;
    history.add(*gtid);
  }
  return history;
}

DomainHistory DomainHistory::decode(std::string_view bytes) {
  constexpr std::uint32_t count_mask = (1U << 28U) - 1;  // The rest are flags.
  ByteReader in(bytes);
  DomainHistory history;
  for (std::uint32_t count = in.take_little_endian<std::uint32_t>() & count_mask; count > 0; --count) {
    history.add({.domain = in.take_little_endian<std::uint32_t>(),
                 .server_id = in.take_little_endian<std::uint32_t>(),
                 .sequence = in.take_little_endian()});
  }
  return history;
}

void DomainHistory::add(const DomainGtid& gtid) {
  std::uint64_t& highest = highest_[{gtid.domain, gtid.server_id}];
  highest = std::max(highest, gtid.sequence);
}

void DomainHistory::add(const DomainHistory& other) {
  for (const auto& [key, sequence] : other.highest_) add({key.first, key.second, sequence});
}

bool DomainHistory::has(const DomainGtid& gtid) const {
  const auto found = highest_.find({gtid.domain, gtid.server_id});
  return found != highest_.end() && found->second >= gtid.sequence;
}

bool DomainHistory::has_domain(std::uint32_t domain) const {
  const auto found = highest_.lower_bound({domain, 0});
  return found != highest_.end() && found->first.first == domain;
}

template <typename Predicate>
DomainHistory DomainHistory::those(Predicate wanted) const {
  DomainHistory result;
  for (const auto& [key, sequence] : highest_) {
    const DomainGtid gtid{key.first, key.second, sequence};
    if (wanted(gtid)) result.add(gtid);
  }
  return result;
}

DomainHistory DomainHistory::without(const DomainHistory& other) const {
  return those([&](const DomainGtid& gtid) { return !other.has(gtid); });
}

DomainHistory DomainHistory::unseen_in(const DomainHistory& listed) const {
  return listed.those([&](const DomainGtid& gtid) { return has_domain(gtid.domain) && !has(gtid); });
}

void DomainHistory::learn(const DomainHistory& listed, const DomainGtids& position) {
  add(listed.those([&](const DomainGtid& gtid) {
    const std::optional<DomainGtid> last = position.last_of(gtid.domain);
    return !has_domain(gtid.domain) && last && listed.has(*last);
  }));
}

std::string DomainHistory::text() const {
  std::string result;
  for (const auto& [key, sequence] : highest_)
    result += (result.empty() ? "" : ",") + DomainGtid{key.first, key.second, sequence}.text();
  return result;
}

}  // namespace tailrace::mysql
