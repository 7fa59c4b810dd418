#pragma once

#include <deque>
#include <exception>
#include <optional>

#include "base/clock.h"
#include "connector/chunk_size.h"
#include "postgres/log/relations.h"
#include "postgres/log/toast_reader.h"

namespace tailrace::postgres {

// Passes the stream's frames on. When a change lacks a large value, it reads ahead for more such changes and
// holds the frames back, so that one query can fetch the values of them all. It waits only briefly for a
// lock, or for a commit to become visible, and then goes on without those values.
// In the same way, one look at the catalog serves all the tables that the log is about to describe.
class Lookahead {
 public:
  // All four must outlive it.
  Lookahead(FrameStream& stream, LogServer& server, Relations& relations, StreamedTransactions& streamed)
      : stream_(stream),
        server_(server),
        relations_(relations),
        streamed_(streamed),
        toast_(server, relations.lookups()) {}

  // As FrameStream::next(). It also returns nothing while the values cannot be read yet.
  std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait);

  // As FrameStream::keep_alive().
  void keep_alive();

  // Holds the last frame back, and looks up the tables that it and the frames after it need. next() then
  // gives it again.
  void look_up_tables_for(const pgoutput::Frame& frame);

  // Whether toast() holds the values that the last frame lacks. If it does not, next() gives that frame again
  // once it does.
  bool has_values_for(const pgoutput::Frame& frame);
  const ToastReader& toast() const { return toast_; }

 private:
  struct Held {
    pgoutput::Frame frame;
    std::string message;
    bool is_fetched = false;  // The last fetch covers it.
  };

  // Allows a wait to last for a moment. After one that has lasted that long, it allows none for a while.
  class Patience {
   public:
    bool may_wait() const { return Clock::now() >= spent_until_; }
    void note_wait();
    void end_wait() { waiting_since_.reset(); }

   private:
    std::optional<Clock::time_point> waiting_since_;
    Clock::time_point spent_until_;
  };

  std::optional<pgoutput::Frame> receive(Milliseconds nap_time, Milliseconds wait);
  bool hold_more();
  void look_up_held_tables();
  void read_ahead();
  bool fetch();
  bool read_values();

  FrameStream& stream_;
  LogServer& server_;
  Relations& relations_;
  StreamedTransactions& streamed_;
  ToastReader toast_;
  pgoutput::Parser parser_;
  ChunkSize size_{std::size_t{4} << 20U, 1000};

  std::deque<Held> held_;
  Held current_;
  std::exception_ptr failure_;  // What the stream threw after the held frames.
  // While a fetch is due: the rows to fetch, and for each the number of held frames up to and including it.
  std::vector<ToastReader::Gap> gaps_;
  std::vector<std::size_t> gap_ends_;
  StreamedTransactions::Mark gaps_mark_ = 0;
  // All tables share these, so that neither more rows nor more locks add to the delay.
  Patience for_commits_;
  Patience for_locks_;
};

}  // namespace tailrace::postgres
