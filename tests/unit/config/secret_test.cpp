#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "config/text_input.h"
#include "support.h"

namespace tailrace {
namespace {

using namespace std::string_literals;

std::string from_file(const std::string& bytes) {
  return Secret(Secret::From::file, ScratchFile(bytes).path()).reveal({});
}

std::string from_command(const std::string& command) {
  return Secret(Secret::From::command, command).reveal({});
}

TEST(Secret, DropsAByteOrderMarkAndFinalLineBreaks) {
  for (const std::string& bytes : {" p "s, " p \n"s, " p \n\n  \n"s, " p \r\n"s, "\xef\xbb\xbf p \r\n"s}) {
    EXPECT_EQ(from_file(bytes), " p ");
  }
}

TEST(Secret, RefusesOtherEncodingsThanUtf8) {
  EXPECT_EQ(from_file("grüß\n"), "grüß");
  for (const std::string& bytes : {"gr\xfc\xdf\n"s, "\xff\xfep\0\n\0"s, "p\0\n\0"s, "\0p\0\n"s}) {
    EXPECT_THAT(message_of<Outage>([&] { from_file(bytes); }),
                HasSubstr("line 1 is not UTF-8 text | save it as UTF-8"));
  }
  EXPECT_THAT(message_of<Outage>([] { from_command(R"(printf 'gr\374')"); }), HasSubstr("not UTF-8"));
}

TEST(Secret, ReadsItsFileAgainEachTime) {
  const ScratchFile file("first");
  const Secret secret = parsed(with_source("password_file: " + file.path())).source.password;
  EXPECT_EQ(secret.reveal({}), "first");
  file.replace("second");
  EXPECT_EQ(secret.reveal({}), "second");
}

TEST(Secret, RefusesAFileThatIsNotOneLine) {
  for (const std::string& bytes : {""s, "\n"s, "\nQQQ"s, "QQQ\nQQQ"s, "Q\0Q\0"s, std::string(70'000, 'Q')}) {
    const ScratchFile file(bytes);
    const std::string message =
        message_of<Outage>([&] { Secret(Secret::From::file, file.path()).reveal({}); });
    ASSERT_THAT(message, HasSubstr(file.path()));
    EXPECT_THAT(message.substr(message.find(": ")), Not(HasSubstr("Q")));
  }
}

TEST(Secret, TakesOnlyTheStandardOutputOfACommand) {
  const Settings settings = parsed(with_source("password_command: echo noise >&2; cat; echo token"));
  EXPECT_EQ(settings.source.password.reveal({}), "token");
}

TEST(Secret, ReportsAFailedCommandWithoutItsTextOrOutput) {
  EXPECT_THAT(message_of<Outage>([] { from_command("echo QQQ; echo QQQ >&2; exit 3"); }),
              AllOf(HasSubstr("status 3"), Not(HasSubstr("Q"))));
  EXPECT_THAT(message_of<Outage>([] { from_command("yes QQQ"); }),
              AllOf(HasSubstr("more than 64.0 KiB"), Not(HasSubstr("Q"))));
}

TEST(Secret, RunsACommandWithDefaultSignals) {
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_THAT(message_of<Outage>([] { from_command("kill -TERM $$; echo alive"); }), HasSubstr("signal 15"));
  EXPECT_THAT(message_of<Outage>([] { from_command("kill -PIPE $$; echo alive"); }), HasSubstr("signal 13"));
  std::signal(SIGPIPE, handler);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

TEST(Secret, GivesUpOnASlowCommand) {
  for (const char* command : {"sleep 100", "exec >&-; sleep 100"}) {
    const auto run = [&] { config::read_command_output(command, {100, Milliseconds(50)}, {}); };
    EXPECT_THAT(message_of<Outage>(run), HasSubstr("did not finish"));
  }
}

TEST(Secret, StopsWaitingWhenAsked) {
  const ScratchFile pipe("");
  ::unlink(pipe.path().c_str());
  ASSERT_EQ(::mkfifo(pipe.path().c_str(), 0600), 0);
  std::stop_source stop;
  // Opening the pipe waits until the command has opened it too.
  const std::jthread stopper([&] {
    const std::ifstream meeting(pipe.path());
    stop.request_stop();
  });
  const Secret command(Secret::From::command, ": >" + pipe.path() + "; sleep 100");
  EXPECT_THROW(command.reveal(stop.get_token()), Interrupted);
  EXPECT_THROW(Secret(Secret::From::file, pipe.path()).reveal(stop.get_token()), Interrupted);
}

}  // namespace
}  // namespace tailrace
