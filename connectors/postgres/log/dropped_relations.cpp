#include "postgres/log/dropped_relations.h"

#include <utility>

namespace tailrace::postgres {

void DroppedRelations::look(LogServer& server, const std::vector<Oid>& relations) {
  dropped_ = server.dropped_among(relations);
  end_ = dropped_.empty() ? Lsn{} : server.log_end();
}

std::optional<std::set<Oid>> DroppedRelations::take(Lsn position) {
  if (!end_ || position < *end_) return std::nullopt;
  end_.reset();
  return std::exchange(dropped_, {});
}

}  // namespace tailrace::postgres
