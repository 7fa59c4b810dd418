#pragma once

#include <array>
#include <string>
#include <vector>
#include "model/change.h"
#include "mysql/codec/source_info.h"
#include "mysql/log/group.h"
#include "mysql/log/logged_tables.h"
#include "mysql/log/sent_changes.h"

namespace tailrace::mysql {

// Turns the steps of a committed group into changes. Throws Malformed and Failure.
class ChangeFeed {
 public:
  ChangeFeed(LoggedTables& tables, const SentChanges& sent) : tables_(tables), sent_(sent) {}

  // `content` is the group that has the steps, and `commit` the one that commits them. They differ only for
  // an XA transaction. Both must last until the next call.
  void begin(const Group& content, const Group& commit);

  // Call it only after next() has returned null. The step's bytes must last until next() does so again.
  void take(const Step& step);

  // These return null when the step has no more. Take its alterations before its changes.
  const Alteration* next_alteration();
  const Change* next();

 private:
  struct Mapped {
    std::uint64_t table_id = 0;
    std::shared_ptr<const LoggedTables::Decoding> decoding;
  };

  void take_rows(const Step& step);
  void number(std::uint32_t row);
  bool decode_row();
  void stamp(const Step& step);
  void stamp_group();

  LoggedTables& tables_;
  const SentChanges& sent_;
  const Group* content_ = nullptr;
  const Group* commit_ = nullptr;
  bool group_stamped_ = false;
  std::vector<Mapped> mapped_;  // The tables of the present statement.

  std::shared_ptr<const LoggedTables::Decoding> decoding_;
  RowsEvent::Kind kind_ = RowsEvent::Kind::write;
  ByteReader images_{{}};
  std::uint32_t step_ = 0;
  std::uint32_t row_ = 0;
  LoggedTables::Consequences pending_;
  std::size_t alterations_given_ = 0;
  std::array<Value, 3> statement_row_;

  GtidSource gtid_source_;
  std::string gtid_;
  std::size_t gtid_prefix_size_ = 0;
  std::array<Value, origin_count> origin_;
  std::string scratch_;
  Arena arena_;
  Change change_;
};

}  // namespace tailrace::mysql
