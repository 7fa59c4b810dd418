#include "base/error.h"

#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace tailrace {

void abort_on_broken_invariant(std::string_view invariant) {
  log::error("internal error, please report it: expected that {}", invariant);
  std::abort();
}

std::string system_message(int code) {
  return std::generic_category().message(code);
}

}  // namespace tailrace
