#include "registry/http_registry.h"

#include <fmt/format.h>
#include <httplib.h>
#include <unistd.h>

#include <exception>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "config/url.h"

namespace tailrace::registry {
namespace {

using Json = nlohmann::json;

struct Answer {
  int status;
  Json body;

  std::string message() const {
    constexpr std::size_t shown_bytes_max = 600;
    const auto text = body.find("message");
    if (text == body.end() || !text->is_string()) return fmt::format("HTTP {}", status);
    return fmt::format("HTTP {}, {}", status,
                       printable(utf8_prefix(text->get<std::string>(), shown_bytes_max)));
  }
};

// httplib waits with select(), so it cannot use a descriptor from FD_SETSIZE up. In a process with many
// pipelines the low ones are taken, and then the request is made on a thread with a table of its own.
void with_low_descriptors(const std::function<void()>& request) {
  if (Descriptor(::dup(STDERR_FILENO)).get() < FD_SETSIZE / 2) {
    request();
    return;
  }
  std::exception_ptr failure;
  {
    const Thread thread("registry", [&](const std::stop_token&) {
      ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
      try {
        request();
      } catch (...) {
        failure = std::current_exception();
      }
    });
  }
  if (failure) std::rethrow_exception(failure);
}

class HttpRegistry final : public Registry {
 public:
  HttpRegistry(const RegistrySettings& settings, Access access, std::stop_token stop)
      : settings_(settings), access_(access), stop_(std::move(stop)) {}

  std::uint32_t id_of(const std::string& subject, const std::string& schema) override {
    const Lock lock(mutex_);
    std::pair key{subject, schema};
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
    const std::uint32_t id = find_or_add(subject, Json{{"schema", schema}}.dump());
    return ids_[std::move(key)] = id;
  }

  std::optional<std::string> schema_of(std::uint32_t id) override {
    return schema_at(fmt::format("/schemas/ids/{}", id));
  }

  std::optional<std::string> latest_of(const std::string& subject) override {
    return schema_at(path_of(subject) + "/versions/latest");
  }

 private:
  static std::string path_of(const std::string& subject) {
    return "/subjects/" + config::percent_encoded(subject);
  }

  std::optional<std::string> schema_at(const std::string& path) const {
    const Answer answer = ask(path, {});
    if (answer.status == 404) return std::nullopt;
    const auto schema = answer.body.find("schema");
    if (answer.status != 200 || schema == answer.body.end() || !schema->is_string()) throw unexpected(answer);
    return schema->get<std::string>();
  }

  std::uint32_t find_or_add(const std::string& subject, const std::string& request) const {
    const std::string path = path_of(subject);
    const Answer found = ask(path, request);
    if (found.status != 404) return id_in(found);
    if (!settings_.auto_register) {
      throw SchemaRefused(
          fmt::format("the registry does not have this pipeline's schema for subject {}", subject),
          "register it there, or set format.registry.auto_register to true");
    }
    if (access_ == Access::read) {
      const Answer verdict = ask("/compatibility" + path + "/versions/latest", request);
      if (verdict.status != 200 && verdict.status != 404) throw unexpected(verdict);
      if (verdict.body.contains("is_compatible") && verdict.body["is_compatible"] == false)
        throw incompatible(subject, "");
      return 0;
    }
    const Answer added = ask(path + "/versions", request);
    if (added.status == 409) throw incompatible(subject, " (" + added.message() + ')');
    const std::uint32_t id = id_in(added);
    log::info("registered schema {} for subject {}", id, subject);
    return id;
  }

  static SchemaRefused incompatible(const std::string& subject, const std::string& detail) {
    return SchemaRefused{
        fmt::format("the new schema of subject {} is incompatible with those in the registry{}", subject,
                    detail),
        "once its consumers are ready, lower the subject's compatibility in the registry, or "
        "leave the column "
        "out with exclude_columns in tables.rules; then start again, and nothing is lost"};
  }

  Failure unexpected(const Answer& answer) const {
    return Failure(
        fmt::format("the registry at {} gave an unexpected answer: {}", settings_.origin, answer.message()),
        "see that format.registry.url leads to Confluent's API, and read the registry's log");
  }

  std::uint32_t id_in(const Answer& answer) const {
    const auto id = answer.body.find("id");
    if (answer.status != 200 || id == answer.body.end() || !id->is_number_unsigned())
      throw unexpected(answer);
    return id->get<std::uint32_t>();
  }

  // Sends a POST, or a GET if `request` is empty. Certificates and the password are read again for each call.
  Answer ask(const std::string& path, const std::string& request) const {
    check_stop(stop_);
    httplib::Client client(settings_.origin, settings_.cert, settings_.key);
    if (!client.is_valid()) {
      throw Failure("no connection to the registry can be set up for " + settings_.origin,
                    "correct format.registry.url, or the certificate and key under its tls");
    }
    // The timeouts are short, so that a stop still ends the process in time.
    client.set_connection_timeout(std::chrono::seconds(3));
    client.set_read_timeout(std::chrono::seconds(5));
    client.set_url_encode(false);
    if (!settings_.ca.empty()) client.set_ca_cert_path(settings_.ca);
    if (!settings_.user.empty()) client.set_basic_auth(settings_.user, settings_.password.reveal(stop_));

    httplib::Result result(nullptr, httplib::Error::Unknown);
    with_low_descriptors([&] {
      result = request.empty()
                   ? client.Get(settings_.path + path)
                   : client.Post(settings_.path + path, request, "application/vnd.schemaregistry.v1+json");
      client.stop();  // Its socket must be closed on this thread.
    });
    if (!result) {
      const bool is_untrusted = result.error() == httplib::Error::SSLServerVerification ||
                                result.error() == httplib::Error::SSLLoadingCerts;
      throw Outage(fmt::format("cannot reach the registry at {}: {}", settings_.origin,
                               is_untrusted ? "its certificate cannot be verified"
                                            : httplib::to_string(result.error())),
                   is_untrusted ? "give format.registry.tls.ca, and use a host name that the certificate has"
                                : "check format.registry.url");
    }
    Answer answer{result->status, Json::parse(result->body, nullptr, false)};
    if (answer.status == 401 || answer.status == 403) {
      throw Failure(
          fmt::format("the registry at {} refuses this login: HTTP {}", settings_.origin, answer.status),
          "correct format.registry.user and password, or give that user the right to read and write "
          "subjects");
    }
    if (answer.status >= 500 || answer.status == 408 || answer.status == 429)
      throw Outage(fmt::format("the registry at {} cannot answer: {}", settings_.origin, answer.message()));
    return answer;
  }

  const RegistrySettings& settings_;
  const Access access_;
  const std::stop_token stop_;
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> ids_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Registry> make_registry(const RegistrySettings& settings, Access access,
                                        std::stop_token stop) {
  return std::make_unique<HttpRegistry>(settings, access, std::move(stop));
}

}  // namespace tailrace::registry
