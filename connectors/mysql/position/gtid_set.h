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

// The part of a MySQL GTID before its number: a server's UUID and, from 8.3 on, an optional tag.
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
  // Parses a set as the server prints it. Returns nothing for other text.
  static std::optional<GtidSet> parse(std::string_view text);
  // Decodes the body of a Previous_gtids event. Throws Malformed.
  static GtidSet decode(std::string_view bytes);

  // Whether these transactions are valid, so that a set with them can be printed and parsed again. add()
  // requires that.
  static bool can_hold(const GtidSource& source, std::uint64_t first, std::uint64_t last);

  void add(const GtidSource& source, std::uint64_t first, std::uint64_t last);
  void add(const GtidSource& source, std::uint64_t number) { add(source, number, number); }

  bool contains(const GtidSet& other) const;
  GtidSet without(const GtidSet& other) const;
  bool empty() const { return sources_.empty(); }

  std::string text() const;
  // Returns the binary form, as COM_BINLOG_DUMP_GTID takes it.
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
