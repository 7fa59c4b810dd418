#include "kafka/auth/acl.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tailrace::kafka {
namespace {

std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + '\'';
}

}  // namespace

Failure missing_acl_error(const Acl& acl, const Login& login) {
  const bool on_topic = acl.resource == Acl::Resource::topic;
  const std::string principal = login.principal();
  return Failure(
      fmt::format("Kafka: {} lacks the ACL {} on {} {}", principal, join(acl.operations, " and "),
                  on_topic ? "topic" : "transactional id", acl.name),
      fmt::format("kafka-acls.sh --bootstrap-server {} --command-config admin.properties --add "
                  "--allow-principal {} --operation {} {} {}  # docs/security.md has the whole set",
                  login.brokers(), quoted_for_shell(principal), join(acl.operations, " --operation "),
                  on_topic ? "--topic" : "--transactional-id", acl.name));
}

}  // namespace tailrace::kafka
