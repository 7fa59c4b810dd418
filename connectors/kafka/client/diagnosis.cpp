#include "kafka/client/diagnosis.h"

#include <fmt/core.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "base/error.h"

namespace tailrace::kafka {
namespace {

constexpr std::string_view refusal = "SASL authentication error: ";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The broker's address, for a message: from "ssl://host:9093/1: reason" or "TxnCoordinator/1: host:9093:
// reason".
std::string_view address_in(std::string_view text) {
  std::string_view name = text.substr(0, text.find(": "));
  if (!has(name, ":") && name.size() < text.size()) {
    text.remove_prefix(name.size() + 2);
    name = text.substr(0, text.find(": "));
  }
  if (has(name, "://")) name.remove_prefix(name.find("://") + 3);
  return has(name, ":") ? name.substr(0, name.find('/')) : "a broker";
}

Diagnosis diagnose_certificate(std::string_view broker, int error) {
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

Diagnosis diagnose_refused_login(std::string_view text, std::string_view broker, const Login& login) {
  const std::string mechanism = login.mechanism();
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

// librdkafka gives one code to every failure of SASL, even to a connection that breaks in the middle. The
// broker's answer, and the mechanisms that it offers, are only in the error's text.
std::optional<Diagnosis> diagnose_sasl(std::string_view text, std::string_view broker, const Login& login) {
  constexpr std::string_view offer = "supported mechanisms: ";
  if (has(text, refusal)) return diagnose_refused_login(text, broker, login);
  if (has(text, rd_kafka_err2str(RD_KAFKA_RESP_ERR_ILLEGAL_SASL_STATE))) {
    return Diagnosis{
        fmt::format("{} takes no SASL login", broker),
        fmt::format("name the brokers' SASL port, or set security.protocol: {} under sink.properties",
                    login.uses_tls() ? "SSL" : "PLAINTEXT"),
        true};
  }
  if (has(text, rd_kafka_err2str(RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM)) && has(text, offer)) {
    return Diagnosis{fmt::format("{} does not offer the SASL mechanism {}", broker, login.mechanism()),
                     fmt::format("set sasl.mechanism under sink.properties to one of {}",
                                 text.substr(text.find(offer) + offer.size())),
                     true};
  }
  return std::nullopt;
}

}  // namespace

Diagnosis diagnose_error(rd_kafka_resp_err_t code, std::string_view text, int certificate_error,
                         const Login& login) {
  text =
      text.substr(0, text.rfind(" (after "));  // The time in the connection's state is of no use to a reader.
  const std::string_view broker = address_in(text);
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    if (auto found = diagnose_sasl(text, broker, login)) return *found;
  }
  if (code == RD_KAFKA_RESP_ERR__SSL && certificate_error != 0 && login.verifies_certificates())
    return diagnose_certificate(broker, certificate_error);
  // librdkafka passes the broker's TLS alert on only as OpenSSL's words for it.
  if (has(text, "alert") && (has(text, "certificate") || has(text, "unknown ca"))) {
    return {fmt::format("{} demands a client certificate that it trusts", broker),
            "set ssl.certificate.location and ssl.key.location under sink.properties to an unexpired "
            "certificate from a CA in the broker's trust store, and its key",
            true};
  }
  return {login.conceal(std::string(text))};
}

Diagnosis diagnose_hang_up(HangUp moment, std::string_view broker_name, const Login& login) {
  const std::string_view broker = address_in(broker_name);
  if (moment == HangUp::tls_handshake) {
    return {fmt::format("{} does not complete the TLS handshake", broker),
            "see that the broker is up and that this is its TLS port; for a port without TLS, set "
            "security.protocol to PLAINTEXT or SASL_PLAINTEXT"};
  }
  if (moment == HangUp::first_request) {
    return {fmt::format("{} hangs up at once, as a port that expects TLS does", broker),
            fmt::format("if the broker is up, set security.protocol: {} under sink.properties",
                        login.uses_sasl() ? "SASL_SSL" : "SSL (or SASL_SSL)")};
  }
  return {
      fmt::format("{} hangs up on a request, as a port that expects a login does", broker),
      fmt::format("if the broker is up, set security.protocol: {} and sasl.mechanism under sink.properties",
                  login.uses_tls() ? "SASL_SSL" : "SASL_PLAINTEXT")};
}

void throw_set_up_error(std::string_view text, const Login& login) {
  if (has(text, "Failed to create") && has(text, "thread"))
    throw Failure(fmt::format("Kafka: {}", text), "raise the limit on the process's threads or memory");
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
