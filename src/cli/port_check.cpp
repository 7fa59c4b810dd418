#include "cli/port_check.h"

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "ops/http_listener.h"

namespace tailrace::cli {
namespace {

// The pipelines that a tailrace at this address serves. None, if another program answers.
std::set<std::string> pipelines_at(const Address& address) {
  constexpr std::size_t bytes_max = std::size_t{64} << 20U;
  constexpr std::chrono::seconds timeout{2};
  httplib::ClientImpl client(address.host, address.port);
  client.set_connection_timeout(timeout);
  client.set_read_timeout(timeout);
  std::string body;
  const auto deadline = Clock::now() + timeout * 2;
  client.Get("/status", [&](const char* data, std::size_t size) {
    return body.append(data, size).size() < bytes_max && Clock::now() < deadline;
  });
  const auto status = nlohmann::json::parse(body, nullptr, false);
  std::set<std::string> names;
  if (!status.is_object()) return names;
  for (const nlohmann::json& pipeline : status.value("pipelines", nlohmann::json::array({status}))) {
    if (pipeline.contains("name") && pipeline["name"].is_string())
      names.insert(pipeline["name"].get<std::string>());
  }
  return names;
}

std::optional<Finding> why_cannot_listen(const Address& address) {
  try {
    const ops::HttpListener listener(address, [](std::string_view) {
      return ops::HttpResponse{"503 Service Unavailable", "text/plain",
                               [] { return std::make_shared<const std::string>(); }};
    });
    return std::nullopt;
  } catch (const Failure& failure) {
    return Finding::problem(failure.what(), failure.fix());
  }
}

}  // namespace

Finding check_port(const Address& address, const std::set<std::string>& names) {
  const std::string port = fmt::format("port {} of {}", address.port, address.host);
  std::optional<Finding> problem = why_cannot_listen(address);
  if (!problem) return Finding::ok(port + " is free");
  // Only an address of this machine is asked who has it.
  if (why_cannot_listen({address.host, 0})) return *problem;
  const std::set<std::string> served = pipelines_at(address);
  if (std::ranges::any_of(served, [&](const std::string& name) { return names.contains(name); }))
    return Finding::ok(port + " is served by the running instance");
  if (!served.empty())
    problem->fix += "; or, if this file is to join the tailrace there, check all its files together";
  return *problem;
}

}  // namespace tailrace::cli
