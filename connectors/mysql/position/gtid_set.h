#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::mysql {

// Where MySQL transactions come from: a server's UUID, and from 8.3 on maybe a tag.
struct GtidSource {
  std::array<char, 16> uuid{};
  std::string tag;

  // "uuid" or "uuid:tag".
  std::string text() const;

  bool operator==(const GtidSource&) const = default;
  std::strong_ordering operator<=>(const GtidSource&) const = default;
};

// An exact set of MySQL transactions.
class GtidSet {
 public:
  // As the server prints it, or nothing.
  static std::optional<GtidSet> parse(std::string_view text);
  // As a Previous_gtids event holds it. Throws Malformed.
  static GtidSet decode(std::string_view bytes);

  // Whether the text of a set could hold these transactions. add() takes no others.
  static bool can_hold(const GtidSource& source, std::uint64_t first, std::uint64_t last);

  void add(const GtidSource& source, std::uint64_t first, std::uint64_t last);
  void add(const GtidSource& source, std::uint64_t number) { add(source, number, number); }

  bool contains(const GtidSet& other) const;
  GtidSet without(const GtidSet& other) const;
  bool empty() const { return sources_.empty(); }

  std::string text() const;
  std::string encoded() const;

  bool operator==(const GtidSet&) const = default;

 private:
  struct Interval {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    bool operator==(const Interval&) const = default;
  };

  bool add_text(std::string_view entry);

  // The intervals rise, and neither touch nor overlap.
  std::map<GtidSource, std::vector<Interval>> sources_;
};

}  // namespace tailrace::mysql
