#include "file/file_feed.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "file/rotation.h"
#include "format/json/json_members.h"

namespace tailrace::file {
namespace {

// The finished files that have not been taken away, by their counts.
std::map<std::uint64_t, std::string> list_finished(const std::string& data_path) {
  const std::filesystem::path data(data_path);
  const std::string stem = data.stem().string() + '.';
  const std::string extension = data.extension();
  const std::size_t name_bytes =
      std::filesystem::path(finished_path(data_path, {})).filename().string().size();
  constexpr std::size_t count_digits = 9;
  std::map<std::uint64_t, std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(data_path), error)) {
    const std::string name = entry.path().filename();
    if (name.size() != name_bytes || !name.starts_with(stem) || !name.ends_with(extension)) continue;
    const auto count =
        parse_integer<std::uint64_t>(name.substr(name_bytes - extension.size() - count_digits, count_digits));
    // A pipeline that was dropped may have left earlier files with the same counts.
    if (count) paths[*count] = std::max(paths[*count], entry.path().string());
  }
  return paths;
}

class FileFeed final : public RecordFeed {
 public:
  FileFeed(const std::string& path, std::stop_token stop)
      : path_(path), state_file_(path), stop_(std::move(stop)) {}

  void follow(TopicChoice /*wants*/, bool from_start) override {
    if (from_start) return;
    const Committed committed = state_file_.read().value_or(Committed());
    number_ = committed.finished.count + 1;
    read_to_ = end_ = committed.finished.is_moving ? 0 : committed.length_bytes;
    has_begun_ = true;
  }

  const FeedRecord* next(Milliseconds wait) override {
    for (bool has_waited = wait == Milliseconds();;) {
      if (const std::size_t end = lines_.find('\n', searched_); end != std::string::npos) {
        record_.offset = static_cast<std::int64_t>(read_to_ - lines_.size() + taken_);
        parse(std::string_view(lines_).substr(taken_, end - taken_));
        searched_ = taken_ = end + 1;
        return &record_;
      }
      if (read_more()) continue;
      if (std::exchange(has_waited, true)) return nullptr;
      sleep_for(wait, stop_);
    }
  }

 private:
  bool read_more() {
    constexpr std::uint64_t piece_bytes = 1U << 20U;
    lines_.erase(0, std::exchange(taken_, 0));
    searched_ = lines_.size();
    if (read_to_ >= end_ && !find_more()) return false;
    const std::string piece = file_->read(read_to_, std::min(end_ - read_to_, piece_bytes));
    if (piece.empty())
      throw Failure(printable(file_->path()) + " is shorter than what was committed to it", "restore it");
    lines_ += piece;
    read_to_ += piece.size();
    return true;
  }

  // Moves on to committed bytes that have not been read, if there are any.
  bool find_more() {
    if (file_ && file_->is_at_path() && file_->path() == path_ && file_->size_bytes() <= read_to_)
      return false;
    // It is opened before the state is read, so that it cannot be a later file than the state says.
    std::optional<DiskFile> at_path = DiskFile::open_if_exists(path_, O_RDONLY);
    const Committed committed = state_file_.read().value_or(Committed());
    const FinishedFiles& finished = committed.finished;
    if (number_ > finished.count + 1 ||
        (number_ > finished.count && !finished.is_moving && committed.length_bytes < read_to_)) {
      log::warning("the pipeline has begun afresh, and so does the reading of {}", path_);
      go_to(1);
    }
    for (; number_ <= finished.count; go_to(number_ + 1)) {
      if (!file_) file_ = open_finished();
      const bool has_yet_to_move = finished.is_moving && number_ == finished.count;
      if (!file_ && has_yet_to_move && at_path) file_ = std::exchange(at_path, std::nullopt);
      if (!file_ && has_begun_) log::warning("finished file {} was taken away before it was read", number_);
      end_ = file_ ? file_->size_bytes() : 0;
      has_begun_ = has_begun_ || file_;
      if (read_to_ < end_) return true;
    }
    if (finished.is_moving) return false;
    if (!file_ && at_path && !at_path->is_at_path()) return find_more();
    if (!file_) file_ = std::move(at_path);
    has_begun_ = true;
    if (file_) end_ = committed.length_bytes;
    return read_to_ < end_;
  }

  std::optional<DiskFile> open_finished() {
    if (finished_.empty() || finished_.rbegin()->first < number_) finished_ = list_finished(path_);
    const auto found = finished_.find(number_);
    return found == finished_.end() ? std::nullopt : DiskFile::open_if_exists(found->second, O_RDONLY);
  }

  void go_to(std::uint64_t number) {
    number_ = number;
    file_.reset();
    read_to_ = end_ = searched_ = 0;
    lines_.clear();
  }

  // See LineWriter.
  void parse(std::string_view line) {
    record_ = {.offset = record_.offset};
    texts_.clear();
    const auto as_bytes = [](std::string_view json) {
      return json == "null" ? std::nullopt : std::optional(json);
    };
    const auto as_text = [&](std::string_view json) -> std::optional<std::string_view> {
      if (!json.starts_with('"')) return as_bytes(json);
      return texts_.emplace_back(format::name_text(json).value_or(""));
    };
    format::JsonMembers members(line);
    while (const auto member = members.next()) {
      if (member->name == R"("topic")") record_.topic = member->value.substr(1, member->value.size() - 2);
      if (member->name == R"("key")") record_.key = as_bytes(member->value);
      if (member->name == R"("value")") record_.value = as_bytes(member->value);
      if (member->name != R"("headers")") continue;
      format::JsonMembers headers(member->value);
      while (const auto header = headers.next())
        record_.headers.push_back({*as_text(header->name), as_text(header->value)});
    }
    if (members.reached_end()) return;
    throw Failure(
        fmt::format("the line at byte {} of {} is damaged", record_.offset, printable(file_->path())),
        "restore the file");
  }

  const std::string path_;
  const StateFile state_file_;
  std::stop_token stop_;

  std::uint64_t number_ =
      1;  // The count that the file which is being read has, or gets, once it is finished.
  std::optional<DiskFile> file_;
  std::map<std::uint64_t, std::string> finished_;
  bool has_begun_ = false;  // From now on a file that is missing is a gap.
  std::uint64_t read_to_ = 0;
  std::uint64_t end_ = 0;  // Of what is known to be committed.

  std::string lines_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;  // No line ends between `taken_` and this.
  std::deque<std::string> texts_;
  FeedRecord record_;
};

}  // namespace

std::unique_ptr<RecordFeed> open_feed(const std::string& path, std::stop_token stop) {
  return std::make_unique<FileFeed>(path, std::move(stop));
}

}  // namespace tailrace::file
