#include "kafka/client/topic_spotter.h"

#include <map>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/thread.h"

namespace tailrace::kafka {
namespace {

// A client refers to its settings, and may outlive the pipeline that made it.
struct ClientWithSettings {
  ClientWithSettings(SinkSettings own, const std::stop_token& stop)
      : settings(std::move(own)), client(RD_KAFKA_CONSUMER, settings, {}, {}, stop) {}

  const SinkSettings settings;
  Client client;
};

class SharedClients {
 public:
  static SharedClients& of_process() {
    static SharedClients clients;
    return clients;
  }

  std::shared_ptr<Client> get(const SinkSettings& settings, const std::stop_token& stop) {
    const Key key{settings.brokers, settings.properties, settings.oauth_token_command};
    {
      const Lock lock(mutex_);
      std::erase_if(clients_, [](const auto& entry) { return entry.second.expired(); });
      if (auto client = clients_[key].lock()) return client;
    }
    // This may wait for a token, so it is outside the lock.
    const log::PipelineScope nobodys("");
    const auto owner = std::make_shared<ClientWithSettings>(settings, stop);
    const std::shared_ptr<Client> made(owner, &owner->client);
    const Lock lock(mutex_);
    if (clients_[key].expired()) clients_[key] = made;
    const std::shared_ptr<Client> first = clients_[key].lock();
    return first ? first : made;
  }

  // Only a new client reads replaced certificates.
  void give_up(const std::shared_ptr<Client>& client) {
    const Lock lock(mutex_);
    std::erase_if(clients_, [&](const auto& entry) {
      return !entry.second.owner_before(client) && !client.owner_before(entry.second);
    });
  }

 private:
  using Key = std::tuple<std::string, Properties, std::string>;

  Mutex mutex_;
  std::map<Key, std::weak_ptr<Client>> clients_ GUARDED_BY(mutex_);
};

}  // namespace

std::optional<TopicDescriptions> TopicSpotter::describe(const std::set<std::string>& topics) {
  try {
    if (!admin_) {
      client_ = SharedClients::of_process().get(settings_, stop_);
      admin_.emplace(client_, stop_);
    }
    TopicDescriptions descriptions = admin_->describe(topics, std::chrono::seconds(1));
    has_failed_ = false;
    return descriptions;
  } catch (const Outage& outage) {
    log::debug("{}", outage.what());
    // The login to a distant broker may outlast the first request.
    has_failed_ = !has_failed_;
    if (has_failed_) return std::nullopt;
    SharedClients::of_process().give_up(client_);
    admin_.reset();
    client_.reset();
    return std::nullopt;
  }
}

}  // namespace tailrace::kafka
