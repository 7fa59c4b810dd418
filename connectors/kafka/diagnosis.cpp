#include "kafka/diagnosis.h"

#include <fmt/core.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "base/error.h"

namespace tailrace::kafka {
namespace {

constexpr std::string_view refusal = "SASL authentication error: ";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// From "ssl://host:9093/1: reason", or "TxnCoordinator/1: host:9093: reason".
std::string_view address_in(std::string_view text) {
  std::string_view name = text.substr(0, text.find(": "));
  if (!has(name, ":") && name.size() < text.size()) {
    text.remove_prefix(name.size() + 2);
    name = text.substr(0, text.find(": "));
  }
  if (has(name, "://")) name.remove_prefix(name.find("://") + 3);
  return has(name, ":") ? name.substr(0, name.find('/')) : "a broker";
}

Diagnosis judge_certificate(std::string_view broker, int error) {
  const std::string subject = fmt::format("the certificate of {}", broker);
  switch (error) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return {
          subject + " is for another host name",
          "use a name that the certificate lists, in sink.brokers and in the brokers' advertised.listeners",
          true};
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return {subject + " has expired, or is not valid yet", "renew it, or correct this machine's clock",
              true};
    default:
      return {fmt::format("{} is not trusted: {}", subject, X509_verify_cert_error_string(error)),
              "set ssl.ca.location under sink.properties to the file of the CA that signed it", true};
  }
}

std::optional<Diagnosis> diagnose_tls(std::string_view text, std::string_view broker, int certificate_error) {
  if (has(text, "certificate verify failed")) return judge_certificate(broker, certificate_error);
  if (has(text, "alert") && (has(text, "certificate") || has(text, "unknown ca"))) {
    return Diagnosis{
        fmt::format("{} demands a client certificate that it trusts", broker),
        "set ssl.certificate.location and ssl.key.location under sink.properties to an unexpired "
        "certificate from a CA in the broker's trust store, and its key",
        true};
  }
  return std::nullopt;
}

Diagnosis judge_refused_login(std::string_view text, std::string_view broker, const Login& login,
                              int version) {
  // Before this, it repeats its nonce in the last message, which Kafka 4 no longer accepts.
  constexpr int scram_version_min = 0x02'06'01'00;
  const std::string mechanism = login.mechanism();
  if (mechanism.starts_with("SCRAM") && version < scram_version_min) {
    return {
        fmt::format("librdkafka {}.{}.{} is too old to log in to Kafka 4 with SCRAM, and {} refused it",
                    version >> 24, (version >> 16) & 0xff, (version >> 8) & 0xff, broker),
        "run tailrace with librdkafka 2.6.1 or later, or use PLAIN over TLS; only on Kafka 3 or older does "
        "this point to sasl.username or sasl.password",
        true};
  }
  if (mechanism == "PLAIN" || mechanism.starts_with("SCRAM")) {
    return {fmt::format("{} refused the user name or the password ({})", broker, mechanism),
            "correct sasl.username and sasl.password under sink.properties", true};
  }
  const std::string reason = login.conceal(std::string(text.substr(text.find(refusal) + refusal.size())));
  if (mechanism == "OAUTHBEARER") {
    return {fmt::format("{} refused the token: {}", broker, reason),
            "see that the token has the issuer, audience and scope that the brokers expect, and that the "
            "clocks agree",
            true};
  }
  return {fmt::format("{} refused the login: {}", broker, reason),
          "correct the sasl settings in sink.properties", true};
}

std::optional<Diagnosis> diagnose_sasl(std::string_view text, std::string_view broker, const Login& login,
                                       int version) {
  constexpr std::string_view offer = "supported mechanisms: ";
  if (has(text, "mechanism handshake failed") && has(text, "SASL state")) {
    return Diagnosis{
        fmt::format("{} takes no SASL login", broker),
        fmt::format("name the brokers' SASL port, or set security.protocol: {} under sink.properties",
                    login.uses_tls() ? "SSL" : "PLAINTEXT"),
        true};
  }
  if (has(text, "Unsupported SASL mechanism") && has(text, offer)) {
    return Diagnosis{fmt::format("{} does not offer the SASL mechanism {}", broker, login.mechanism()),
                     fmt::format("set sasl.mechanism under sink.properties to one of {}",
                                 text.substr(text.find(offer) + offer.size())),
                     true};
  }
  // A request that got no answer is no verdict.
  if (has(text, refusal) && !has(text, "SaslAuthenticateRequest failed")) {
    return judge_refused_login(text, broker, login, version);
  }
  return std::nullopt;
}

// A broker says nothing to a client of the wrong protocol. Only the moment at which it hangs up gives a hint.
std::optional<Diagnosis> diagnose_hang_up(std::string_view text, std::string_view broker,
                                          const Login& login) {
  constexpr std::array signs{"Disconnected", "unexpected eof", "SSL handshake failed",
                             "Invalid response size"};
  if (std::ranges::none_of(signs, [&](const char* sign) { return has(text, sign); })) return std::nullopt;
  if (login.uses_tls() && (has(text, "in state SSL_HANDSHAKE") || has(text, "in state CONNECT"))) {
    return Diagnosis{fmt::format("{} does not complete the TLS handshake", broker),
                     "see that the broker is up and that this is its TLS port; for a port without TLS, set "
                     "security.protocol to PLAINTEXT or SASL_PLAINTEXT"};
  }
  if (!login.uses_tls() && has(text, "in state APIVERSION_QUERY")) {
    return Diagnosis{fmt::format("{} hangs up at once, as a port that expects TLS does", broker),
                     fmt::format("if the broker is up, set security.protocol: {} under sink.properties",
                                 login.uses_sasl() ? "SASL_SSL" : "SSL (or SASL_SSL)")};
  }
  if (!login.uses_sasl() && has(text, "in state UP")) {
    return Diagnosis{fmt::format("{} hangs up on a request, as a port that expects a login does", broker),
                     fmt::format("if the broker is up, set security.protocol: {} and sasl.mechanism under "
                                 "sink.properties",
                                 login.uses_tls() ? "SASL_SSL" : "SASL_PLAINTEXT")};
  }
  return std::nullopt;
}

}  // namespace

Diagnosis diagnose_connection(std::string_view text, int certificate_error, const Login& login,
                              int library_version) {
  const std::string_view with_state = std::exchange(text, text.substr(0, text.rfind(" (after ")));
  const std::string_view broker = address_in(text);
  if (auto found = diagnose_sasl(text, broker, login, library_version)) return *found;
  if (auto found = diagnose_tls(text, broker, certificate_error)) return *found;
  if (auto found = diagnose_hang_up(with_state, broker, login)) return *found;
  return {login.conceal(std::string(text))};
}

void throw_set_up_error(std::string_view text, const Login& login) {
  for (const std::string_view file : {"ca", "crl", "certificate", "key", "keystore"}) {
    const std::string property = fmt::format("ssl.{}.location", file);
    if (!has(text, property) && (file != "key" || !has(text, "Private key check failed"))) continue;
    if (::access(login.property(property).c_str(), R_OK) != 0) {
      const std::string reason = system_message(errno);
      throw Outage(fmt::format("Kafka: cannot read the file that {} names: {}", property, reason),
                   "give the path of a file that tailrace's user can read");
    }
    const char* fix = "give a file in PEM format";
    if (file == "key")
      fix = "give the certificate's own key in PEM format, and ssl.key.password if it is encrypted";
    if (file == "keystore") fix = "give a file in PKCS #12 format, and its ssl.keystore.password";
    throw Outage(fmt::format("Kafka: cannot use the file that {} names", property), fix);
  }
  throw UsageError("sink.properties: " + login.conceal(std::string(text)), "correct that property");
}

}  // namespace tailrace::kafka
