#pragma once

#include <cstdint>
#include <vector>
#include "model/buffer.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// A table map, or a step of a group.
struct Step {
  Event event;
  std::uint32_t index = 0;  // Of no meaning for a table map.
};

// Copies of a group's events, kept until its end shows which of them count.
class HeldEvents {
 public:
  // Past `bytes_max` it lets go of them all.
  void add(const Step& step, std::size_t bytes_max) {
    if (!complete_) return;
    if (bytes() + step.event.body.size() > bytes_max) {
      clear();
      complete_ = false;
      return;
    }
    entries_.push_back({step, bodies_.size()});
    bodies_.append(step.event.body);
  }

  void clear() {
    entries_.clear();
    bodies_.clear();
    complete_ = true;
  }

  bool complete() const { return complete_; }
  std::size_t size() const { return entries_.size(); }
  std::size_t bytes() const { return bodies_.size() + entries_.size() * sizeof(Entry); }

  // Valid until this object changes.
  Step at(std::size_t index) const {
    Step step = entries_[index].step;
    step.event.body = bodies_.view().substr(entries_[index].body_offset, step.event.body.size());
    return step;
  }

  // With no room to spare.
  HeldEvents copy(std::size_t bytes_max) const {
    HeldEvents other;
    other.complete_ = complete_ && bytes() <= bytes_max;
    if (!other.complete_) return other;
    other.entries_ = entries_;
    other.bodies_.append(bodies_.view());
    return other;
  }

 private:
  struct Entry {
    Step step;
    std::size_t body_offset = 0;
  };

  std::vector<Entry> entries_;
  Buffer bodies_;
  bool complete_ = true;
};

}  // namespace tailrace::mysql
