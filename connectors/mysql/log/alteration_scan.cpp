#include "mysql/log/alteration_scan.h"

#include <memory>
#include <string>

#include "mysql/log/event_stream.h"
#include "mysql/log/socket_dump.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

void scan_alterations(const Connection& sibling, const LogPosition& from,
                      const std::function<bool(const FilePlace&)>& goes_on,
                      const std::function<void(const Alteration&)>& take, const std::stop_token& stop) {
  EventStream stream(std::make_unique<SocketDump>(sibling, from, 0, stop), from);
  for (std::string scratch; !stream.ended() && (stream.is_seeking() || goes_on(stream.place()));
       check_stop(stop)) {
    const Event* event = stream.next(Clock::now() + wait_slice);
    if (!event || event->role() != EventRole::statement) continue;
    QueryEvent query = parse_query(*event, scratch);
    query.from_mariadb = sibling.flavor() == Flavor::mariadb;
    for (const Alteration& alteration : classify_statement(query).alterations) take(alteration);
  }
}

}  // namespace tailrace::mysql
