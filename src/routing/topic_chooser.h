#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/encoder.h"

// A rule's `topic` can hold a column's value, which gives a table a family of topics. The family goes by a
// name such as shop.orders.{region}, which no broker would take.
namespace tailrace {

// What stands for a value in a topic's name. Different values get different texts, which Kafka tells apart.
// The names are stored, so the result for the same value must never change.
void append_topic_value(std::string& name, const Value& value, TypeKind kind);

// Whether some value would give this name.
bool is_in_family(std::string_view family, std::string_view topic);

// Names the topic of each row of one shape of a table. One thread at a time may call.
class TopicChooser {
 public:
  // `table` has its rules applied.
  TopicChooser(const TableSchema& table, const Destination& family);

  // The result lasts until the next call. Throws BadRecord if the row lacks the value.
  const std::string& name_for(Row row, Row old_row = {});

 private:
  const TableSchema& table_;
  std::string column_name_;
  std::optional<std::size_t> column_;
  std::string before_;
  std::string after_;
  std::string name_;
};

struct TopicFamily {
  Destination destination;
  // The topic of this name, which is remembered from now on. Throws Failure if the table may not have it.
  std::function<const Topic&(const std::string&)> enter;
  std::function<std::vector<const Topic*>()> topics;
  std::function<std::unique_ptr<TableEncoder>(const Topic&)> encoder_for;
  // Applies sink.on_bad_record to an encoder of rows that can have no topic.
  std::function<std::unique_ptr<TableEncoder>(std::unique_ptr<TableEncoder>)> guard;
};

// Sends each row to the topic that its value chooses. A row whose value changes is deleted from one topic and
// created in another. A truncate event goes to all of them.
std::unique_ptr<TableEncoder> make_choosing_encoder(TablePtr table, TopicFamily family);

}  // namespace tailrace
