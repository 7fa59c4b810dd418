#include "mysql/position/gtid_set.h"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <limits>
#include "base/text.h"
#include "config/names.h"
#include "mysql/position/bytes.h"

namespace tailrace::mysql {
namespace {

constexpr std::uint64_t gtid_number_max = std::numeric_limits<std::int64_t>::max() - 1;
constexpr std::uint64_t tagged_format = 1;

bool parse_uuid(std::string_view text, std::array<char, 16>& uuid) {
  std::string digits(text);
  std::erase(digits, '-');
  const auto bytes = from_hex(digits);
  if (!bytes || bytes->size() != uuid.size()) return false;
  std::ranges::copy(*bytes, uuid.begin());
  return true;
}

bool is_tag(std::string_view text) {
  return !text.empty() && text.size() <= 32 && text.front() > '9' &&
         std::ranges::all_of(text, config::is_slot_character);
}

}  // namespace

std::string GtidSource::text() const {
  std::string result = to_lower_hex({uuid.data(), uuid.size()});
  for (const std::size_t at : {20, 16, 12, 8}) result.insert(at, 1, '-');
  return tag.empty() ? result : result + ':' + tag;
}

std::optional<GtidSet> GtidSet::parse(std::string_view text) {
  GtidSet set;
  const std::string lower = lower_case(text);
  for (const std::string_view entry : split_trimmed(lower, ',')) {
    if (!set.add_text(entry)) return std::nullopt;
  }
  return set;
}

bool GtidSet::add_text(std::string_view entry) {
  const std::vector<std::string_view> parts = split_trimmed(entry, ':');
  GtidSource source;
  if (parts.size() < 2 || !parse_uuid(parts.front(), source.uuid) || is_tag(parts.back())) return false;
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (is_tag(part)) {
      source.tag = part;
      continue;
    }
    const std::size_t dash = part.find('-');
    const auto first = parse_integer<std::uint64_t>(part.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer<std::uint64_t>(part.substr(dash + 1));
    if (!first || !last || !can_hold(source, *first, *last)) return false;
    add(source, *first, *last);
  }
  return true;
}

GtidSet GtidSet::decode(std::string_view bytes) {
  ByteReader reader(bytes);
  std::uint64_t count = reader.take_little_endian();
  const bool tagged = count >> 56U == tagged_format;
  if (tagged) count = count << 8U >> 16U;
  GtidSet set;
  for (; count > 0; --count) {
    GtidSource source;
    std::ranges::copy(reader.take(source.uuid.size()), source.uuid.begin());
    if (tagged) source.tag = reader.take(take_variable_integer(reader));
    for (std::uint64_t intervals = reader.take_little_endian(); intervals > 0; --intervals) {
      const std::uint64_t first = reader.take_little_endian();
      const std::uint64_t end = reader.take_little_endian();
      if (!can_hold(source, first, end - 1)) throw Malformed("a set of GTIDs has a wrong interval or tag");
      set.add(source, first, end - 1);
    }
  }
  return set;
}

bool GtidSet::can_hold(const GtidSource& source, std::uint64_t first, std::uint64_t last) {
  return first > 0 && first <= last && last <= gtid_number_max && (source.tag.empty() || is_tag(source.tag));
}

void GtidSet::add(const GtidSource& source, std::uint64_t first, std::uint64_t last) {
  std::vector<Interval>& intervals = sources_[source];
  const auto from =
      std::ranges::partition_point(intervals, [&](const Interval& at) { return at.last + 1 < first; });
  auto to = from;
  for (; to != intervals.end() && to->first <= last + 1; ++to) {
    first = std::min(first, to->first);
    last = std::max(last, to->last);
  }
  intervals.insert(intervals.erase(from, to), {first, last});
}

bool GtidSet::contains(const GtidSet& other) const {
  return std::ranges::all_of(other.sources_, [&](const auto& entry) {
    const auto own = sources_.find(entry.first);
    return own != sources_.end() && std::ranges::all_of(entry.second, [&](const Interval& wanted) {
             const auto around = std::ranges::lower_bound(own->second, wanted.last, {}, &Interval::last);
             return around != own->second.end() && around->first <= wanted.first;
           });
  });
}

GtidSet GtidSet::without(const GtidSet& other) const {
  GtidSet rest;
  for (const auto& [source, intervals] : sources_) {
    const auto found = other.sources_.find(source);
    const auto holes = found == other.sources_.end() ? std::span<const Interval>() : found->second;
    for (Interval left : intervals) {
      const auto from = std::ranges::lower_bound(holes, left.first, {}, &Interval::last);
      for (const Interval& hole : std::span(from, holes.end())) {
        if (hole.first > left.last) break;
        if (hole.first > left.first) rest.add(source, left.first, hole.first - 1);
        left.first = hole.last + 1;
      }
      if (left.first <= left.last) rest.add(source, left.first, left.last);
    }
  }
  return rest;
}

std::string GtidSet::text() const {
  std::string result;
  for (const auto& [source, intervals] : sources_) {
    if (!result.empty()) result += ',';
    result += source.text();
    for (const Interval& interval : intervals) {
      fmt::format_to(std::back_inserter(result), ":{}", interval.first);
      if (interval.last != interval.first) fmt::format_to(std::back_inserter(result), "-{}", interval.last);
    }
  }
  return result;
}

std::string GtidSet::encoded() const {
  // Servers before 8.3 know only the form with no tags.
  const bool tagged =
      std::ranges::any_of(sources_, [](const auto& entry) { return !entry.first.tag.empty(); });
  const std::uint64_t count = sources_.size();
  std::string bytes;
  append_little_endian(bytes, tagged ? tagged_format << 56U | count << 8U | tagged_format : count, 8);
  for (const auto& [source, intervals] : sources_) {
    bytes.append(source.uuid.data(), source.uuid.size());
    if (tagged) bytes += static_cast<char>(source.tag.size() << 1U) + source.tag;
    append_little_endian(bytes, intervals.size(), 8);
    for (const Interval& interval : intervals) {
      append_little_endian(bytes, interval.first, 8);
      append_little_endian(bytes, interval.last + 1, 8);
    }
  }
  return bytes;
}

}  // namespace tailrace::mysql
