#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

namespace tailrace {

// A password, or the way to get one.
class Secret {
 public:
  enum class From : std::uint8_t { nowhere, literal, file, command };

  Secret() = default;
  Secret(From from, std::string text) : from_(from), text_(std::move(text)) {}

  bool is_set() const { return from_ != From::nowhere; }

  // Reads the file or runs the command anew on every call. Throws Outage if that fails.
  std::string reveal(const std::stop_token& stop) const;

 private:
  From from_ = From::nowhere;
  std::string text_;
};

}  // namespace tailrace
