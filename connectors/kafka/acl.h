#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "kafka/login.h"

namespace tailrace::kafka {

struct Acl {
  enum class Resource : std::uint8_t { topic, transactional_id };

  std::vector<std::string> operations;  // As kafka-acls.sh spells them.
  std::string name;
  Resource resource = Resource::topic;
};

// Names the ACL that the brokers found missing. Its fix is the command that grants it.
Failure lack_of(const Acl& acl, const Login& login);

}  // namespace tailrace::kafka
