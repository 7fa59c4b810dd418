#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tailrace {

// What the program does about an error.
enum class ErrorKind : std::uint8_t {
  outage,    // Start again from the stored checkpoint, for as long as it takes.
  failure,   // Stop and tell the operator: exit 1.
  usage,     // Wrong command line or configuration: exit 2.
  replaced,  // Another instance took over: exit 3.
};

// An operating error: one line that names the cause, and one that says what to do. Neither holds a secret.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause, std::string fix)
      : std::runtime_error(cause), kind_(kind), fix_(std::move(fix)) {}

  ErrorKind kind() const { return kind_; }
  const std::string& fix() const { return fix_; }

 private:
  ErrorKind kind_;
  std::string fix_;
};

class Outage : public Error {
 public:
  explicit Outage(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::outage, cause, std::move(fix)) {}
};

class Failure : public Error {
 public:
  explicit Failure(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::failure, cause, std::move(fix)) {}
};

class UsageError : public Error {
 public:
  explicit UsageError(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::usage, cause, std::move(fix)) {}
};

// Thrown out of a wait whose stop token fired.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

[[noreturn]] void abort_on_broken_invariant(std::string_view invariant);

// Ends the process, in release builds too, if the program's own logic is wrong. Never for bad input.
inline void require(bool holds, std::string_view invariant) {
  if (!holds) [[unlikely]]
    abort_on_broken_invariant(invariant);
}

// The text of an errno value.
std::string system_message(int code);

}  // namespace tailrace
