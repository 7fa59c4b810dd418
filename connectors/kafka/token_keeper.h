#pragma once

#include <librdkafka/rdkafka.h>

#include <condition_variable>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "base/interface.h"
#include "kafka/token.h"

namespace tailrace::kafka {

// Runs sink.oauth_token_command on a thread of its own, once for all clients, and gives each of them the next
// token when half of the last one's life is over. For any thread.
class TokenKeeper {
 public:
  // The one keeper of this command, for as long as anybody holds it. Null for an empty command.
  static std::shared_ptr<TokenKeeper> shared(const std::string& command);

  explicit TokenKeeper(std::string command);

  // Keeps a client supplied. It must end before the client does.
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

  // A broker has refused the token, so the next client waits for a new one.
  void distrust();

 private:
  void await_valid_token(const std::stop_token& stop);
  bool await_due(const std::stop_token& stop);
  void refresh(const std::stop_token& stop);
  void note_failure(const std::string& reason);

  const std::string command_;

  mutable std::mutex mutex_;  // Never held in a call to librdkafka, whose log comes back for the token.
  std::condition_variable_any changed_;
  Token token_;
  std::optional<std::string> failure_;  // Of the last run.
  std::uint64_t runs_ = 0;
  std::int64_t due_at_ms_ = std::numeric_limits<std::int64_t>::max();
  bool awaited_ = false;
  bool distrusted_ = false;

  std::mutex clients_mutex_;
  std::set<rd_kafka_t*> clients_;

  std::jthread thread_;
};

}  // namespace tailrace::kafka
