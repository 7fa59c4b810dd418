#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "connector/finding.h"
#include "kafka/auth/token_keeper.h"

namespace tailrace::kafka {

// How the sink's settings have a client log in, and which of their values are secret. For any thread.
class Login {
 public:
  // `settings` must outlive it.
  explicit Login(const SinkSettings& settings);

  const std::string& brokers() const { return settings_.brokers; }
  std::string property(const std::string& name) const;  // Empty if the user did not set it.
  bool uses_tls() const { return protocol_.ends_with("ssl"); }
  bool uses_sasl() const { return protocol_.starts_with("sasl"); }
  bool verifies_certificates() const;
  std::string mechanism() const;
  TokenKeeper* tokens() const { return tokens_.get(); }  // Null without a token command.

  // This client's name in ACLs, such as "User:cdc", under the brokers' default mapping.
  std::string principal() const;

  // A text of librdkafka's or a broker's, without passwords, keys and tokens.
  std::string conceal(std::string text) const;

  // Warns of settings that protect less than they seem to.
  Findings check_settings() const;

 private:
  const SinkSettings& settings_;
  std::string protocol_;  // In lower case.
  std::shared_ptr<TokenKeeper> tokens_;
};

}  // namespace tailrace::kafka
