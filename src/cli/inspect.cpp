#include "cli/commands.h"
#include "inspect/preview.h"
#include "inspect/show.h"
#include "inspect/tail.h"

namespace tailrace::cli {
namespace {

// A reader that has seen enough, such as `head`, is no failure.
template <typename Command>
int with_output(const Wiring& wiring, const std::stop_token& stop, const Command& command) {
  inspect::Output out(stop);
  try {
    const int exit_code =
        command(inspect::Subject{wiring.settings, *wiring.sink, *wiring.source, *wiring.format, stop}, out);
    out.flush();
    return exit_code;
  } catch (const inspect::ReaderGone&) {
    return 0;
  }
}

}  // namespace

int tail(const Wiring& wiring, const TailOptions& options, const std::stop_token& stop) {
  try {
    return with_output(wiring, stop, [&](const inspect::Subject& subject, inspect::Output& out) {
      inspect::tail(subject, {options.tables, options.from_start, options.count, options.as_json}, out);
      return 0;
    });
  } catch (const Interrupted&) {
    return 0;  // That is how it usually ends.
  }
}

int show(const Wiring& wiring, const ShowOptions& options, const std::stop_token& stop) {
  return with_output(wiring, stop, [&](const inspect::Subject& subject, inspect::Output& out) {
    return inspect::show(subject, {options.table, options.key, options.as_json}, out) ? 0 : 1;
  });
}

int preview(const Wiring& wiring, const PreviewOptions& options, const std::stop_token& stop) {
  return with_output(wiring, stop, [&](const inspect::Subject& subject, inspect::Output& out) {
    inspect::preview(subject, {options.table, options.count, options.as_json}, out);
    return 0;
  });
}

}  // namespace tailrace::cli
