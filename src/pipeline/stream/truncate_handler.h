#pragma once

#include <map>

#include "pipeline/stream/change_encoder.h"
#include "pipeline/stream/stream_batcher.h"
#include "routing/table_records.h"

namespace tailrace {

// Does what tables.truncate says for a TRUNCATE: it deletes the topic's keys, sends an event, or does
// nothing. For the stream's thread.
class TruncateHandler {
 public:
  TruncateHandler(AttemptContext& context, ChangeEncoder& encoder, StreamBatcher& batcher,
                  StreamInjector& injector)
      : context_(context),
        router_(context.router),
        encoder_(encoder),
        batcher_(batcher),
        injector_(injector) {}

  void handle(const Change& truncate);

  // Whether it becomes an event through the table's usual encoder.
  bool is_encoded(const Change& truncate) const { return is_event(truncate) && !truncate.table->dropped; }

 private:
  bool is_event(const Change& truncate) const;
  void delete_keys(const Change& truncate);
  void append_deletes(const Change& truncate);

  AttemptContext& context_;
  Router& router_;
  ChangeEncoder& encoder_;
  StreamBatcher& batcher_;
  StreamInjector& injector_;
  std::unique_ptr<TopicStore> topics_;  // Opened when it is first needed.
  // Where each table's last TRUNCATE found its topic's end. All of the table's keys before that are deleted,
  // so the next one reads only what follows.
  std::map<TableName, Offsets> swept_;
  std::map<TableName, TableRecords> records_;  // They give those offsets their meaning.
};

}  // namespace tailrace
