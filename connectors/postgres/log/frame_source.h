#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "connector/chunk_size.h"
#include "postgres/catalog/visibility.h"
#include "postgres/log/relations.h"
#include "postgres/log/toast_reader.h"
#include "postgres/log/wal_stream.h"

namespace tailrace::postgres {

// The stream's frames, with a look ahead whenever a change lacks a large value: the changes behind it often
// do too, and one query serves them all.
class FrameSource {
 public:
  FrameSource(WalStream& stream, Relations& relations, Connection& catalog, StreamedTransactions& streamed)
      : stream_(stream), relations_(relations), catalog_(catalog), streamed_(streamed), toast_(catalog) {}

  // As WalStream::next(). It also gives nothing while values cannot be read yet.
  std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait);

  // Whether toast() has what the last frame lacks. If not, that frame comes again once it has.
  bool has_values_for(const pgoutput::Frame& frame);
  const ToastReader& toast() const { return toast_; }

 private:
  struct Held {
    pgoutput::Frame frame;
    std::string message;
    bool served = false;  // The last fetch covers it.
  };

  void look_ahead();
  bool fetch();

  WalStream& stream_;
  Relations& relations_;
  Connection& catalog_;
  StreamedTransactions& streamed_;
  ToastReader toast_;
  pgoutput::Parser parser_;
  ChunkSize size_{std::size_t{4} << 20U, 1000};

  std::deque<Held> held_;
  Held current_;
  // While a fetch is due: its rows, and the number of held frames up to each.
  std::vector<ToastReader::Gap> gaps_;
  std::vector<std::size_t> gap_ends_;
  StreamedTransactions::Mark gaps_mark_ = 0;
};

}  // namespace tailrace::postgres
