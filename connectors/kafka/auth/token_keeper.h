#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/interface.h"
#include "base/thread.h"
#include "kafka/auth/token.h"

namespace tailrace::kafka {

// Runs sink.oauth_token_command on a thread of its own, once for all clients, and gives each of them the next
// token when half of the last one's life is over. For any thread.
class TokenKeeper {
 public:
  // The one keeper of this command, for as long as anybody holds it. Null for an empty command.
  static std::shared_ptr<TokenKeeper> shared(const std::string& command);

  explicit TokenKeeper(std::string command);

  // Gives a client the current token, and each new one. It must be destroyed before the client.
  class Supply final : public Interface {
   public:
    // Waits for the command only if no token is valid, and throws Outage if it then fails.
    Supply(TokenKeeper& keeper, rd_kafka_t* client, const std::stop_token& stop);
    ~Supply() override;

   private:
    TokenKeeper& keeper_;
    rd_kafka_t* client_;
  };

  Token current() const;

  // Call it when a broker has refused the token. The next client then waits for a new one.
  void invalidate();

 private:
  void await_valid_token(const std::stop_token& stop);
  bool await_due(const std::stop_token& stop);
  void refresh(const std::stop_token& stop);
  void note_failure(const std::string& reason);

  const std::string command_;

  // Never held in a call to librdkafka, because its log callback locks it too, to hide the token.
  mutable Mutex mutex_;
  ConditionVariable changed_;
  Token token_ GUARDED_BY(mutex_);
  std::optional<std::string> failure_ GUARDED_BY(mutex_);  // Why the last run failed, if it did.
  std::uint64_t runs_ GUARDED_BY(mutex_) = 0;
  std::int64_t due_at_ms_ GUARDED_BY(mutex_) = std::numeric_limits<std::int64_t>::max();
  bool awaited_ GUARDED_BY(mutex_) = false;  // A client is waiting for the next run.
  bool invalidated_ GUARDED_BY(mutex_) = false;

  Mutex clients_mutex_;
  std::set<rd_kafka_t*> clients_ GUARDED_BY(clients_mutex_);

  Thread thread_;
};

}  // namespace tailrace::kafka
