#pragma once

#include <array>

#include "config/name_rewriter.h"
#include "model/change.h"
#include "postgres/protocol/pgoutput.h"

namespace tailrace::postgres {

// The first version of PostgreSQL that can stream them.
inline constexpr int messages_version = 140000;

// Turns the messages of pg_logical_emit_message() into changes, if topics.messages asks for them.
class Messages {
 public:
  Messages(const TopicSettings& settings, const std::string& database);

  // Sets the change's table, operation and rows, which last as long as the message. Returns false if the
  // message is not wanted.
  bool decode(const pgoutput::Emitted& message, Change& change);

 private:
  TablePtr table_;  // Null if none is wanted.
  std::vector<NameRewriter> included_;
  std::vector<NameRewriter> excluded_;
  std::array<Value, 2> row_;
};

}  // namespace tailrace::postgres
