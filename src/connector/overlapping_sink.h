#pragma once

#include "connector/sink.h"

namespace tailrace {

// A sink that takes the next commit's records while its server is still storing the last. That keeps the
// server busy where commits are small.
class OverlappingSink : public Sink {
 public:
  // The halves of commit(). Between them, prepare() and write() may be called, and belong to the next commit.
  // The state and the records are durable only once await_commit() has returned.
  virtual void send_commit(const State& state) = 0;
  virtual void await_commit() = 0;

  void commit(const State& state) final {
    send_commit(state);
    await_commit();
  }
};

}  // namespace tailrace
