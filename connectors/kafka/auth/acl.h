#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "kafka/auth/login.h"

namespace tailrace::kafka {

struct Acl {
  enum class Resource : std::uint8_t { topic, transactional_id };

  std::vector<std::string> operations;  // As kafka-acls.sh spells them.
  std::string name;
  Resource resource = Resource::topic;
};

// The error for an ACL that the brokers found missing. Its fix is the command that grants the ACL.
Failure missing_acl_error(const Acl& acl, const Login& login);

}  // namespace tailrace::kafka
