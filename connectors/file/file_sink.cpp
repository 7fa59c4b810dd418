#include "file/file_sink.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "base/text.h"
#include "file/rotation.h"
#include "state/state_codec.h"

namespace tailrace::file {

FileSink::FileSink(std::shared_ptr<DiskFile> data, Committed committed,
                   std::optional<std::uint64_t> rotate_bytes)
    : data_(std::move(data)),
      rotate_bytes_(rotate_bytes),
      state_file_(data_->path()),
      lines_([this](std::string_view bytes) { append(bytes); }) {
  if (data_->size_bytes() > committed.length_bytes) data_->truncate(committed.length_bytes);
  // The state is written again, since it may never have been synced, and the source is about to be told its
  // position. On a first start this also claims the file, so that lines written before the first commit are
  // known to be ours.
  state_file_.stage(committed);
  state_file_.publish();
  complete_rotation(*data_, committed);
  finished_ = committed.finished;
  committed_bytes_ = written_bytes_ = committed.length_bytes;
  opened_with_ = std::move(committed.state);
}

FileSink::~FileSink() {
  try {
    if (may_cut_back_ && data_->size_bytes() > committed_bytes_) data_->truncate(committed_bytes_);
  } catch (const std::exception& error) {
    log::write(log::Level::warning, error.what());  // The next open cuts it back.
  }
}

void FileSink::append(std::string_view bytes) {
  require(!std::exchange(broken_, true), "a file sink is not used after an error");
  check_undisturbed();
  data_->write(written_bytes_, bytes);
  TAILRACE_FAILPOINT("file.appended");
  written_bytes_ += bytes.size();
  broken_ = false;
}

void FileSink::commit(const State& state) {
  require(!std::exchange(broken_, true), "a file sink is not used after an error");
  if (tables_revision_ != state.tables_revision()) {
    tables_document_ = encode_tables(state);
    tables_revision_ = state.tables_revision();
  }
  if (written_bytes_ > committed_bytes_) data_->sync();
  TAILRACE_FAILPOINT("file.synced");
  check_undisturbed();
  const bool is_full = rotate_bytes_ && written_bytes_ >= *rotate_bytes_ && !state.checkpoint.split;
  if (is_full) finished_ = with_one_more(finished_);
  state_file_.stage(written_bytes_, finished_, encode_checkpoint(state.checkpoint), tables_document_);
  TAILRACE_FAILPOINT("file.staged");

  may_cut_back_ = false;
  state_file_.publish();
  TAILRACE_FAILPOINT("file.published");
  if (is_full) {
    TAILRACE_FAILPOINT("rotation.begun");
    Committed committed{.length_bytes = written_bytes_, .state = state, .finished = finished_};
    complete_rotation(*data_, committed);
    finished_ = committed.finished;
    written_bytes_ = 0;
  }
  committed_bytes_ = written_bytes_;
  may_cut_back_ = true;
  broken_ = false;
}

// Log rotation would otherwise leave a hole in the file, or send lines to one that nobody reads.
void FileSink::check_undisturbed() const {
  if (data_->is_at_path() && data_->size_bytes() == written_bytes_) return;
  throw Failure(fmt::format("another program moved, removed or resized {}", printable(data_->path())),
                "put it back as it was, and keep log rotation and other writers away from it; "
                "sink.rotate_size gives files that can be taken away");
}

}  // namespace tailrace::file
