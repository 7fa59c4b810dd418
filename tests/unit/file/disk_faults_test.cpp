#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "support.h"

namespace {

// The calls below take the place of the C library's in this program, so that any one of them can fail.
struct DiskFaults {
  int calls_until_fault = 0;  // 0: none is due.
  int code = 0;               // 0: the process is killed.
  std::string* trace = nullptr;
} disk_faults;

bool disk_call_fails(const char* call, int fd) {
  if (disk_faults.trace) {
    const auto file = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd));
    *disk_faults.trace +=
        std::string(call) + ' ' + (is_directory(file) ? "folder" : file.filename().string());
    *disk_faults.trace += "; ";
  }
  if (disk_faults.calls_until_fault == 0) return false;
  if (--disk_faults.calls_until_fault > 0) return false;
  if (disk_faults.code == 0) std::raise(SIGKILL);
  errno = disk_faults.code;
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's names are reserved.
extern "C" int fsync(int fd) {
  return disk_call_fails("sync", fd) ? -1 : static_cast<int>(::syscall(SYS_fsync, fd));
}

extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  // While a fault is due, writes are short, so that it can tear a line.
  if (disk_faults.calls_until_fault > 0) size = std::min<size_t>(size, 40);
  return disk_call_fails("write", fd) ? -1 : ::syscall(SYS_pwrite64, fd, bytes, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace tailrace::file {
namespace {

class DiskFaultTest : public InScratchFolder {
 protected:
  void TearDown() override {
    disk_faults = {};
    InScratchFolder::TearDown();
  }

  // Delivers the keys up to 2 as a pipeline would: from the stored position, with a commit after each.
  static void catch_up(SinkConnector& connector) {
    const auto sink = connector.open({});
    const std::optional<State> stored = sink->stored_state();
    for (int key = stored ? std::stoi(stored->checkpoint.position->text) + 1 : 1; key <= 2; ++key) {
      sink->write(batch_of(key));
      sink->commit(state_at(key));
    }
  }

  void start_over() const {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
  }

  int count_disk_calls(std::optional<std::uint64_t> rotate_bytes = std::nullopt) const {
    disk_faults = {.calls_until_fault = 1000};
    catch_up(*make_file_connector(path, rotate_bytes));
    return 1000 - std::exchange(disk_faults.calls_until_fault, 0);
  }
};

TEST_F(DiskFaultTest, SyncsTheDataThenTheStateThenTheFolder) {
  deliver(1);
  std::string trace;
  disk_faults.trace = &trace;
  deliver(2);
  const std::string store_state = "write out.jsonl.state.tmp; sync out.jsonl.state.tmp; sync folder; ";
  EXPECT_EQ(trace, store_state + "write out.jsonl; sync out.jsonl; " + store_state);
}

TEST_F(DiskFaultTest, AFailureOfAnyCallIsAnOutageThatLosesAndRepeatsNothing) {
  const int calls = count_disk_calls();
  ASSERT_GT(calls, 12);
  for (int call = 1; call <= calls; ++call) {
    start_over();
    const auto connector = make_file_connector(path);
    disk_faults = {.calls_until_fault = call, .code = call % 2 == 0 ? ENOSPC : EIO};
    EXPECT_THROW(catch_up(*connector), Outage) << call;
    catch_up(*connector);
    EXPECT_EQ(contents_of(path), line_of(1) + line_of(2)) << call;
  }
}

TEST_F(DiskFaultTest, AKillAtAnyCallLosesAndRepeatsNothing) {
  const int calls = count_disk_calls();
  ASSERT_GT(calls, 12);
  for (int call = 1; call <= calls; ++call) {
    start_over();
    const auto run_until_killed = [&] {
      disk_faults = {.calls_until_fault = call};
      catch_up(*make_file_connector(path));
    };
    EXPECT_EXIT(run_until_killed(), ::testing::KilledBySignal(SIGKILL), "");
    catch_up(*make_file_connector(path));
    EXPECT_EQ(contents_of(path), line_of(1) + line_of(2)) << call;
  }
}

TEST_F(DiskFaultTest, AFailureOrAKillAtAnyCallOfARotationLosesAndRepeatsNothing) {
  const int calls = count_disk_calls(1);
  for (int fault = 0; fault < 2 * calls; ++fault) {
    start_over();
    const auto connector = make_file_connector(path, 1);
    const auto run_with = [&](int code) {
      disk_faults = {.calls_until_fault = 1 + (fault / 2), .code = code};
      catch_up(*connector);
    };
    if (fault % 2 == 0) {
      EXPECT_THROW(run_with(ENOSPC), Outage) << fault;
    } else {
      EXPECT_EXIT(run_with(0), ::testing::KilledBySignal(SIGKILL), "");
    }
    std::vector<std::string> taken = take_finished();
    catch_up(*connector);
    for (const std::string& later : take_finished()) taken.push_back(later);
    EXPECT_THAT(taken, ::testing::ElementsAre(line_of(1), line_of(2))) << fault;
    EXPECT_EQ(contents_of(path), "") << fault;
  }
}

TEST_F(DiskFaultTest, LinesWhoseSyncFailedCanNeverBeCommitted) {
  auto sink = make_file_connector(path)->open({});
  sink->write(batch_of(1));
  disk_faults = {.calls_until_fault = 1, .code = EIO};
  EXPECT_THROW(sink->commit(state_at(1)), Outage);
  const auto commit_again = [&] {
    std::ignore = std::signal(SIGABRT, SIG_DFL);  // A sanitizer would report the abort.
    sink->commit(state_at(1));
  };
  EXPECT_DEATH(commit_again(), "not used after an error");
  sink.reset();
  EXPECT_EQ(contents_of(path), "");
  EXPECT_FALSE(make_file_connector(path)->read_state({}));
}

}  // namespace
}  // namespace tailrace::file
