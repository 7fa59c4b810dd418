#include <array>

#include "import/mapping/draft.h"

// The first and the last step of an import, which both work from lists of names: renaming the properties of
// Debezium 1, and reporting those that no other step took.
namespace tailrace::importing {
namespace {

// Properties that change no record: tuning, and the internals of Connect and Debezium. A name that ends in a
// dot is a prefix.
constexpr std::string_view harmless =
    "admin.override. advanced.metrics.enable binlog.net. config.action.reload connect. "
    "connection.validation. "
    "connector.plugin.version consumer.override. create.slot.command.timeout custom.metric.tags "
    "custom.retriable.exception custom.sanitize.pattern database.allowPublicKeyRetrieval "
    "database.connectTimeout "
    "database.dbname database.jdbc.driver database.protocol database.query.timeout.ms database.server.id "
    "database.server.id.offset database.socketTimeout database.tcpKeepAlive ddl.parser.type "
    "driver.allowPublicKeyRetrieval errors. event.converting.failure.handling.mode "
    "event.deserialization.failure.handling.mode exactly.once.support executor.shutdown.timeout.ms "
    "flush.lsn.source gtid.ignore.on.recovery gtid.new.channel.position gtid.source.filter.dml.events "
    "guardrail. "
    "inconsistent.schema.handling.mode incremental.snapshot. internal. legacy.snapshot.max.threads "
    "log.position.check.enable lsn.flush. max.batch.size max.queue. min.row.count.to.stream.results offset. "
    "offsets.storage.topic openlineage. plugin.name poll. publication. query.fetch.size queue.provider.type "
    "read.only resolve.create.table.like.schema retriable.restart.connector.wait.ms schema.refresh.mode "
    "slot.drop.on.stop slot.failover slot.max.retries slot.name slot.retry.delay.ms slot.seek. "
    "snapshot.delay.ms "
    "snapshot.fetch.size snapshot.isolation.mode snapshot.lock. snapshot.locking. snapshot.max. "
    "snapshot.mode. "
    "snapshot.new.tables snapshot.scan.all.columns.force snapshot.tables.order.by.row.count "
    "statistics.metrics. "
    "status.update.interval.ms streaming.delay.ms task.class tasks. topic.cache.size transaction.boundary "
    "transaction.boundary. use.nongraceful.disconnect xmin.fetch.interval.ms binlog.buffer.size";

struct Remark {
  std::string_view names;
  const char* text;
};

constexpr std::array remarks{
    Remark{"schema.history. database.history database.history.", "tailrace needs no schema history"},
    Remark{"signal.",
           "signals are not read, nor is their table captured unless selected: use `tailrace backfill`"},
    Remark{"notification.", "no notifications are sent: use `tailrace status`"},
    Remark{"replica.identity.autoset.values",
           "tailrace alters no table, so set the identity of new ones yourself"},
    Remark{"database.initial.statements", "no statements are run on connecting"},
    Remark{"database.connectionTimeZone database.serverTimezone driver.connectionTimeZone",
           "a TIMESTAMP is written in UTC, whatever the connection's time zone"},
    Remark{"enable.time.adjuster", "a year below 100 is written as it is"}};

// These change records, and tailrace has nothing like them.
constexpr std::array impossible{
    Remark{"gtid.source.includes gtid.source.excludes", "leaves out the changes of some servers"},
    Remark{"slot.stream.params", "changes what the slot sends"},
    Remark{"sourceinfo.struct.maker transaction.metadata.factory",
           "replaces part of the envelope with Java code"}};

std::vector<std::string> take_listed(const PropertyReader& connector, std::string_view list) {
  const std::vector<std::string> entries = split_list(list, ' ');
  std::vector<std::string> taken;
  for (const std::string& name : connector.names()) {
    const auto lists_it = [&](const std::string& entry) {
      return entry.ends_with('.') ? name.starts_with(entry) : name == entry;
    };
    if (std::ranges::none_of(entries, lists_it)) continue;
    std::string shown = connector.shown(name);
    if (connector.take_raw(name)) taken.push_back(std::move(shown));
  }
  return taken;
}

// Custom converters and post processors have options under names that the user chooses.
void refuse_plugins(const PropertyReader& connector, const std::string& name) {
  const std::vector<std::string> aliases = split_list(connector.take(name, ""));
  if (aliases.empty()) return;
  connector.refuse(name, "runs Java code: " + join(aliases, ", "), "remove it if consumers can do without");
  for (const std::string& alias : aliases) connector.under(alias + '.').drop_all();
  connector.under(name + '.').drop_all();
}

}  // namespace

void rename_old_properties(Draft& draft, Properties& properties) {
  draft.is_release_1 = draft.connector.has("database.server.name") && !draft.connector.has("topic.prefix");
  constexpr std::array renamed{std::pair{"database.server.name", "topic.prefix"},
                               std::pair{"database.whitelist", "database.include.list"},
                               std::pair{"database.blacklist", "database.exclude.list"},
                               std::pair{"schema.whitelist", "schema.include.list"},
                               std::pair{"schema.blacklist", "schema.exclude.list"},
                               std::pair{"table.whitelist", "table.include.list"},
                               std::pair{"table.blacklist", "table.exclude.list"},
                               std::pair{"column.whitelist", "column.include.list"},
                               std::pair{"column.blacklist", "column.exclude.list"},
                               std::pair{"heartbeat.topics.prefix", "topic.heartbeat.prefix"},
                               std::pair{"toasted.value.placeholder", "unavailable.value.placeholder"}};
  for (const auto& [old_name, name] : renamed) {
    if (!draft.connector.has(old_name)) continue;
    if (draft.connector.has(name)) {
      draft.note(std::string(old_name) + " is ignored, since there is " + name);
    } else {
      properties[name] = properties.at(old_name);
      if (!draft.is_release_1)
        draft.note(std::string(old_name) + " is read as " + name +
                   ", though a recent Debezium may ignore it");
    }
    properties.erase(old_name);
  }
  draft.note(draft.is_release_1 ? "database.server.name means Debezium 1, whose defaults are assumed"
                                : "the defaults of Debezium 3.7 are assumed");
}

void report_leftovers(Draft& draft) {
  const PropertyReader& connector = draft.connector;
  connector.expect("snapshot.query.mode", "select_all");
  refuse_plugins(connector, "converters");
  refuse_plugins(connector, "post.processors");
  for (const Remark& remark : impossible) {
    for (const std::string& name : take_listed(connector, remark.names))
      connector.refuse(name, remark.text, "tailrace has nothing like it");
  }
  for (const Remark& remark : remarks) {
    const std::vector<std::string> names = take_listed(connector, remark.names);
    if (!names.empty()) draft.note(join(names, ", ") + ": " + remark.text);
  }
  if (const std::vector<std::string> names = take_listed(connector, harmless); !names.empty())
    draft.note("left out, since they change no record: " + join(names, ", "));
  connector.refuse_rest();
}

}  // namespace tailrace::importing
