#pragma once

#include <variant>
#include <vector>
#include "routing/outbox_ledger.h"
#include "state/request.h"
#include "state/state.h"

namespace tailrace {

// All that can happen to a table. Any thread may make an event, and the owner of the state applies it: the
// attempt while it starts, and from then on the committer, in the same commit as the records that go with it.
// An event whose table or job has gone meanwhile does nothing.
namespace table_event {

// What one shape of a table tells about it.
struct Facts {
  std::string id;
  std::vector<std::string> key;
  std::string key_signature;
  bool hides_key = false;
  std::vector<std::string> parts;
  std::string definition;
  Fingerprint fingerprint;  // Only from the catalog.
};

// How the rows that a table has already get into its topic.
enum class FirstRead : std::uint8_t {
  none,
  snapshot,
  backfill,
  repair,
  skipped,  // By a rule.
};

// At the start of an attempt:

// It is no longer to be captured, and its topic stays as it is.
struct Deselected {
  TableName table;
};
// It was listed before this start. If its first read is over, it is no longer new.
struct Resumed {
  TableName table;
};
// A rule says `snapshot: never` of it, or no longer does.
struct ReadRuleSeen {
  TableName table;
  bool skips_first_read = false;
  bool is_outbox = false;
};
// Whether today's rules hide a column of its key.
struct KeyHidingChecked {
  TableName table;
  bool hides_key = false;
};
// Its rows in the backlog will lack a column that is wanted, since that was hidden when they were written.
struct BacklogBlanked {
  TableName table;
};
// The pipeline has no position, so the table begins afresh.
struct Begun {
  TableName table;
  Facts facts;
  FirstRead read = FirstRead::none;
};
// It has just begun, and its topic has records from before.
struct TopicInherited {
  TableName table;
};

// From a look at the catalog:

// It is new, and the log now carries it.
struct Found {
  TableName table;
  Facts facts;
  FirstRead read = FirstRead::backfill;
};
// Its facts have changed, or it is back, and the log carries it.
struct Changed {
  TableName table;
  Facts facts;
  std::string why_stale;  // Why the log or its topic may have missed changes, or empty.
};
// A look at the catalog that began after this job was ordered has ended.
struct CatalogSeen {
  TableName table;
  std::string job_id;
};
// Its topic has this id now. If it had another, it was made again.
struct TopicSeen {
  TableName table;
  std::string topic_id;
};
// Its records get another key from here on, and a repair removes those under the old one.
struct Rekeyed {
  TableName table;
  Facts facts;
  bool is_first_key = false;  // Its records had none.
};
// It may get any key, until the repair that this orders has seen the stream reach the catalog's.
struct RekeyAllowed {
  TableName table;
};
struct RekeyEnded {
  TableName table;
};
// The table of this id has the key that an earlier one of its name gave the topic.
struct KeyInherited {
  TableName table;
  std::string id;
};
// It was written while it had no key, so some of its changes were not sent.
struct KeyMissed {
  TableName table;
};
// Its topic, which was made for records with no key, is compacted now, as far as tailrace may see to that.
struct TopicCompacted {
  TableName table;
};
// The log has missed some of its changes, or its topic is missing.
struct GapSeen {
  TableName table;
};
// It was dropped, renamed or left out.
struct Lost {
  TableName table;
  bool has_topic = true;  // The sink has topics, so that tables.on_drop applies.
};

// From the log:

// It got its first record in this shape.
struct Written {
  TableName table;
  Facts facts;
  bool deletes_on_drop = false;
};
// The log has passed a transaction that shows it in this shape. An empty definition removes the stored one.
struct Defined {
  TableName table;
  std::string definition;
  std::optional<std::string> id;  // Of the table that it describes, if that may not be the listed one.
};
// Another table may have taken its name.
struct NameReused {
  TableName table;
  std::string key_owner = table_before_create;
};
// A statement has dropped and then added these columns.
struct ColumnsReplaced {
  TableName table;
  std::vector<std::string> dropped;
  std::vector<std::string> added;
  bool is_mended = true;  // As in WentStale, should a column come back.
};
// It was truncated, and its topic keeps the keys.
struct TruncateSkipped {
  TableName table;
};
// The log has rows in this shape, which lists the catalog's numbered columns.
struct ColumnsLogged {
  TablePtr shape;
  bool is_mended = true;  // As in WentStale.
};
// This transaction has truncated it.
struct Truncated {
  TableName table;
  std::uint64_t xid = 0;   // 0 if the source has no such number.
  bool has_event = false;  // Consumers are told to forget all its rows.
};
// Its rows changed in a way that the log does not spell out. A look at the catalog can show this too.
struct WentStale {
  TableName table;
  Drift drift;
  bool is_mended = true;  // If not, the table only shows as behind.
  bool is_from_log = true;
};

// From a snapshot:

struct SnapshotPlanned {
  TableName table;
  SnapshotProgress progress;
};
// Rows of the range that ends at `through` were read, up to the cursor `reached` or else to the range's end.
struct RangeRead {
  TableName table;
  KeyCursor through;
  std::optional<KeyCursor> reached;
  std::uint64_t rows = 0;
};
// No snapshot can be taken, so a backfill reads what is left of the table, which has a key.
struct SnapshotGivenUp {
  TableName table;
};

// From the scheduler and the jobs:

struct Requested {
  Request request;
  // For a cancellation: what is hidden in each of its tables whose topic may still hold such values.
  std::map<TableName, std::vector<std::string>> unscrubbed;
};
// Its topic may hold values that are hidden now.
struct ScrubNeeded {
  TableName table;
};
// The job is about to read, so it covers no later cause.
struct JobBegun {
  TableName table;
  std::string id;
};
// The job takes the place of the one with its id.
struct JobAdvanced {
  TableName table;
  Job job;
};
// The job failed, and will be tried again.
struct JobPostponed {
  TableName table;
  std::string id;
  std::string error;
};
struct JobEnded {
  TableName table;
  std::string id;
  std::string failure;         // Empty if it was done.
  bool forgets_table = false;  // The table no longer exists, and nothing more need be known of it.
  bool ends_lag = false;       // It has done all that can be done for a table that was behind.
};
// It is an outbox whose first read is not over, and the stream or that read has sent some of its rows.
struct OutboxRowsSent {
  TableName table;
  OutboxNews news;
};
// It is an outbox, and to go on with its first read would repeat events.
struct OutboxReadGivenUp {
  TableName table;
};
// verify.every has compared it.
struct Verified {
  TableName table;
  Verification result;
  bool repairs = false;
};
struct VerifyFailed {
  TableName table;
  std::string error;
};

}  // namespace table_event

using TableEvent = std::variant<
    table_event::Deselected, table_event::Resumed, table_event::KeyHidingChecked, table_event::BacklogBlanked,
    table_event::Begun, table_event::Found, table_event::Changed, table_event::GapSeen, table_event::Lost,
    table_event::Written, table_event::Defined, table_event::NameReused, table_event::WentStale,
    table_event::SnapshotPlanned, table_event::RangeRead, table_event::SnapshotGivenUp,
    table_event::Requested, table_event::ScrubNeeded, table_event::JobAdvanced, table_event::JobPostponed,
    table_event::JobEnded, table_event::CatalogSeen, table_event::TopicSeen, table_event::TopicInherited,
    table_event::Rekeyed, table_event::RekeyAllowed, table_event::RekeyEnded, table_event::KeyInherited,
    table_event::KeyMissed, table_event::TopicCompacted, table_event::ColumnsReplaced, table_event::JobBegun,
    table_event::ReadRuleSeen, table_event::TruncateSkipped, table_event::Verified, table_event::VerifyFailed,
    table_event::ColumnsLogged, table_event::Truncated, table_event::OutboxRowsSent,
    table_event::OutboxReadGivenUp>;
using TableEvents = std::vector<TableEvent>;

}  // namespace tailrace
