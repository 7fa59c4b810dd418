#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "connector/sink.h"
#include "file/disk_file.h"
#include "file/line_writer.h"
#include "file/state_file.h"

namespace tailrace::file {

// Appends lines to the data file, and commits by replacing the state file.
class FileSink final : public Sink {
 public:
  // `data` is locked, and begins with what `committed` accounts for. The rest of it is cut off.
  // A commit that leaves it with `rotate_bytes` or more finishes it, and puts a new file into `data`.
  FileSink(std::shared_ptr<DiskFile> data, Committed committed, std::optional<std::uint64_t> rotate_bytes);
  ~FileSink() override;

  std::optional<State> stored_state() override { return opened_with_; }
  void prepare(std::span<const Topic* const>) override {}
  void write(const Batch& batch) override { lines_.write(batch); }
  void commit(const State& state) override;
  std::optional<Milliseconds> uncommitted_max() const override { return std::nullopt; }

 private:
  void append(std::string_view bytes);
  void check_undisturbed() const;

  std::shared_ptr<DiskFile> data_;
  const std::optional<std::uint64_t> rotate_bytes_;
  StateFile state_file_;
  LineWriter lines_;
  std::optional<State> opened_with_;
  FinishedFiles finished_;
  std::uint64_t committed_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
  bool may_cut_back_ = true;
  bool broken_ = false;
  std::optional<std::uint64_t> tables_revision_;
  std::string tables_document_;
};

}  // namespace tailrace::file
