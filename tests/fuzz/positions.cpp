// Pieces: two texts. Each is tried as every kind of position of both databases.
#include "base/byte_reader.h"
#include "mysql/protocol/dump_request.h"
#include "postgres/catalog/visibility.h"
#include "postgres/position/continuity.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

using mysql::GtidSet;
using mysql::LogPosition;

std::optional<GtidSet> gtid_set_of(std::string_view piece) {
  std::optional<GtidSet> set = GtidSet::parse(piece);
  try {
    if (!set) set = GtidSet::decode(piece);
  } catch (const Malformed&) {
    return std::nullopt;
  }
  require(GtidSet::parse(set->text()) == set, "a set is read back from its text");
  require(GtidSet::decode(set->encoded()) == set, "a set is read back from its bytes");
  return set;
}

void check_gtid_algebra(const GtidSet& one, const GtidSet& other) {
  const GtidSet rest = one.without(other);
  const GtidSet shared = one.without(rest);
  require(other.contains(one) == rest.empty(), "a set is contained just if nothing is left of it");
  require(one.contains(rest) && rest.without(other) == rest, "what is left is in one set alone");
  require(other.contains(shared) && shared == other.without(other.without(one)), "what is taken is in both");
  require(GtidSet::parse(rest.text() + ',' + shared.text()) == one, "the two parts make the whole");
}

void check_log_position(std::string_view text) {
  std::optional<LogPosition> position = LogPosition::parse_start(text);
  if (position) position->server = "here";
  try {
    if (!position) position = LogPosition::of({std::string(text)});
  } catch (const Failure&) {
    return;
  }
  const LogPosition again = LogPosition::of(position->stored());
  require(again == position || position->prepared.size() > LogPosition::prepared_stored_max,
          "a position is read back from its stored form");
  require(again.contains(*position), "a position contains itself");
  mysql::request_dump(again, 1);
}

void check_postgres_positions(std::string_view text, std::string_view other) {
  if (const auto lsn = postgres::Lsn::parse(text))
    require(postgres::Lsn::parse(lsn->text()) == lsn, "an LSN is read back from its text");
  postgres::fork_of(text, other);
  try {
    postgres::InvisibleTransactions(text).contains(static_cast<std::uint32_t>(other.size()));
  } catch (const Malformed&) {
    return;
  }
}

}  // namespace

void fuzz_positions(Input& input) {
  const std::string_view first = input.piece();
  const std::string_view second = input.piece();
  const std::optional<GtidSet> one = gtid_set_of(first);
  const std::optional<GtidSet> other = gtid_set_of(second);
  if (one && other) check_gtid_algebra(*one, *other);
  if (const auto domains = mysql::DomainGtids::parse(first)) {
    require(!domains->unknown_to(domains->text()), "a server knows its own position");
    domains->unknown_to(second);
  }
  check_log_position(first);
  check_postgres_positions(first, second);
}

}  // namespace tailrace::fuzz
