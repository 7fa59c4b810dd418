#include "mysql/position/domain_gtids.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/text.h"

namespace tailrace::mysql {

std::optional<DomainGtid> DomainGtid::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split_trimmed(text, '-');
  if (parts.size() != 3 || std::ranges::count(text, '-') != 2) return std::nullopt;
  const auto domain = parse_integer<std::uint32_t>(parts[0]);
  const auto server_id = parse_integer<std::uint32_t>(parts[1]);
  const auto sequence = parse_integer<std::uint64_t>(parts[2]);
  if (!domain || !server_id || !sequence) return std::nullopt;
  return DomainGtid{*domain, *server_id, *sequence};
}

std::string DomainGtid::text() const {
  return fmt::format("{}-{}-{}", domain, server_id, sequence);
}

std::optional<DomainGtids> DomainGtids::parse(std::string_view text) {
  DomainGtids position;
  for (const std::string_view piece : split_trimmed(text, ',')) {
    const auto gtid = DomainGtid::parse(piece);
    if (!gtid || !position.last_.emplace(gtid->domain, *gtid).second) return std::nullopt;
  }
  return position;
}

std::optional<DomainGtid> DomainGtids::last_of(std::uint32_t domain) const {
  const auto found = last_.find(domain);
  return found == last_.end() ? std::nullopt : std::optional(found->second);
}

bool DomainGtids::contains(const DomainGtids& other) const {
  return std::ranges::all_of(other.last_, [&](const auto& entry) {
    const auto own = last_.find(entry.first);
    return own != last_.end() && own->second.is_at_or_after(entry.second);
  });
}

std::optional<DomainGtid> DomainGtids::unknown_to(std::string_view binlog_state) const {
  const std::vector<std::string_view> logged = split_trimmed(binlog_state, ',');
  for (const auto& entry : last_) {
    const auto follows = [&](std::string_view text) {
      const auto gtid = DomainGtid::parse(text);
      return gtid && gtid->is_at_or_after(entry.second);
    };
    if (std::ranges::none_of(logged, follows)) return entry.second;
  }
  return std::nullopt;
}

std::string DomainGtids::text() const {
  std::string result;
  for (const auto& [domain, gtid] : last_) result += (result.empty() ? "" : ",") + gtid.text();
  return result;
}

}  // namespace tailrace::mysql
