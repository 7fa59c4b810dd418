#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tailrace::kafka {

// What sink.oauth_token_command printed: see docs/security.md.
struct Token {
  std::string value;
  std::int64_t expires_at_ms = 0;  // Since 1970.
  std::string subject;             // Empty unless it is a JWT that names one.
  std::map<std::string, std::string> extensions;
};

// Throws Outage, whose cause is a bare reason that quotes nothing from the output.
Token parse_token(std::string_view output, std::int64_t now_ms);

}  // namespace tailrace::kafka
