#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "sim/scenarios/rig.h"

// What a table's topic holds, with its tombstones, which Rig::new_events() leaves out.
namespace tailrace::sim {

// Each record as "op key", partition by partition.
inline std::vector<std::string> records_of(const Rig& rig, const TableName& table) {
  std::vector<std::string> texts;
  const std::string topic = topic_of(table);
  if (rig.broker.find(topic) == nullptr) return texts;
  for (const Broker::Partition& partition : rig.broker.find(topic)->partitions) {
    for (const Broker::Stored& record : partition.records) {
      if (record.offset >= partition.readable_end()) break;
      const std::string op =
          record.value ? std::string(1, parse_event(topic, *record.value).op) : "tombstone";
      texts.push_back(fmt::format("{} {}", op, parse_event(topic, record.key.value_or("")).key));
    }
  }
  return texts;
}

// For each key, the operations of its records in their order, such as "r d tombstone".
using Histories = std::map<int, std::string>;

inline Histories histories_of(const Rig& rig, const TableName& table) {
  Histories histories;
  for (const std::string& text : records_of(rig, table)) {
    std::string& history = histories[std::stoi(text.substr(text.find(' ')))];
    history += (history.empty() ? "" : " ") + text.substr(0, text.find(' '));
  }
  return histories;
}

// "r 1", "r 2" and so on.
inline std::vector<std::string> reads_through(int last_key) {
  std::vector<std::string> texts;
  for (int key = 1; key <= last_key; ++key) texts.push_back(fmt::format("r {}", key));
  return texts;
}

}  // namespace tailrace::sim
