// One piece: a configuration file. Reading one opens no file and runs no command.
#include "base/text.h"
#include "config/table_selection.h"
#include "config/yaml/load.h"
#include "targets.h"

namespace tailrace::fuzz {

void fuzz_config(Input& input) {
  Settings settings;
  try {
    settings = parse_settings("f.yaml", input.piece());
  } catch (const UsageError& refusal) {
    const std::string_view cause = refusal.what();
    require(cause.starts_with("f.yaml:") && cause[7] >= '1' && cause[7] <= '9',
            "a refusal names file and line");
    require(printable(cause) == cause && !refusal.fix().empty(), "a refusal is one line, with a fix");
    return;
  }
  require(!settings.name.empty() && !settings.source.user.empty(), "what is required is there");
  require(settings.sink.type != SinkType::kafka || !settings.sink.brokers.empty(),
          "a Kafka sink has brokers");
  // It would throw for a pattern that should have been refused.
  TableSelection(settings.tables).selects({"public", settings.name});
}

}  // namespace tailrace::fuzz
