#pragma once

#include <array>

#include "connector/source.h"
#include "verify/comparison.h"
#include "verify/pipeline_view.h"

namespace tailrace {

struct TableVerdict {
  struct Tally {
    std::uint64_t count = 0;
    std::vector<std::string> examples;
  };

  TableName table;
  std::string skipped;     // Why it was not compared, if it was not.
  bool abandoned = false;  // The table is there, and its topic no longer follows it.
  std::string note;
  std::uint64_t rows = 0;
  std::array<Tally, 3> tallies;  // By Difference::Kind.

  void add(const Difference& difference);
  bool differs() const;
};

// Compares topics with their tables from outside the pipeline, for the `verify` command.
class Verifier {
 public:
  // `live` says that the pipeline is running, so that changes on their way can be waited for.
  Verifier(const Settings& settings, SourceConnector& source, const Format& format, PipelineView& pipeline,
           bool live, std::stop_token stop);

  // The table must be in the pipeline's state.
  TableVerdict verify(const TableName& table);

 private:
  // Nothing if the table was altered meanwhile.
  std::optional<TableVerdict> compare(const TableName& table);

  const Settings& settings_;
  SourceConnector& source_;
  PipelineView& pipeline_;
  const bool live_;
  std::stop_token stop_;
  PublishedTables tables_;
  Router router_;
  std::unique_ptr<TableReader> reader_;
};

}  // namespace tailrace
