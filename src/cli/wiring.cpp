#include "cli/wiring.h"

#include "config/load.h"
#include "file/file_connector.h"
#include "file/stdout_connector.h"
#include "kafka/kafka_connector.h"
#include "mysql/mysql_connector.h"
#include "mysql/replicas.h"
#include "pipeline/hosts/host_list.h"
#include "postgres/postgres_connector.h"
#include "postgres/standbys.h"

namespace tailrace::cli {
namespace {

std::unique_ptr<SinkConnector> make_sink(const Settings& settings) {
  if (settings.sink.type == SinkType::file) return file::make_file_connector(settings.sink.path);
  if (settings.sink.type == SinkType::standard_output) return file::make_stdout_connector();
  return kafka::make_connector(settings);
}

std::unique_ptr<SourceConnector> make_source(const Settings& settings, bool can_resume) {
  if (settings.source.type == SourceType::mysql)
    return connect_to_hosts(settings, {mysql::make_connector, mysql::open_role_probe, mysql::judge_standby});
  const auto make = [can_resume](const Settings& own) { return postgres::make_connector(own, can_resume); };
  return connect_to_hosts(settings, {make, postgres::open_role_probe, postgres::judge_standby});
}

}  // namespace

Wiring::Wiring(const std::string& path)
    : settings(load_settings(path)),
      sink(make_sink(settings)),
      source(make_source(settings, sink->keeps_state())),
      format(make_format(settings.name, settings.format, source->info())) {}

}  // namespace tailrace::cli
