#include "cli/wiring.h"

#include "config/load.h"
#include "file/file_connector.h"
#include "file/stdout_connector.h"
#include "kafka/kafka_connector.h"
#include "mysql/mysql_connector.h"
#include "postgres/postgres_connector.h"

namespace tailrace::cli {
namespace {

std::unique_ptr<SinkConnector> make_sink(const Settings& settings) {
  if (settings.sink.type == SinkType::file) return file::make_file_connector(settings.sink.path);
  if (settings.sink.type == SinkType::standard_output) return file::make_stdout_connector();
  return kafka::make_connector(settings);
}

std::unique_ptr<SourceConnector> make_source(const Settings& settings, bool can_resume) {
  if (settings.source.type == SourceType::mysql) return mysql::make_connector(settings);
  return postgres::make_connector(settings, can_resume);
}

}  // namespace

Wiring::Wiring(const std::string& path)
    : settings(load_settings(path)),
      sink(make_sink(settings)),
      source(make_source(settings, sink->keeps_state())),
      format(make_format(settings.name, settings.format, source->info())) {}

}  // namespace tailrace::cli
