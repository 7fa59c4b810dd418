#include "kafka/auth/login.h"

#include <openssl/pem.h>

#include <algorithm>
#include <array>

#include "base/owned.h"
#include "base/text.h"

namespace tailrace::kafka {
namespace {

bool is_secret(std::string_view property) {
  constexpr std::array words{"password", "passphrase", "secret", ".key.", "oauthbearer.config", "kinit.cmd"};
  return std::ranges::any_of(words,
                             [&](const char* word) { return property.find(word) != std::string::npos; });
}

// Replaces each occurrence of the secret, and of its first 16 bytes or more: librdkafka cuts long messages
// short.
void conceal_in(std::string& text, std::string_view secret) {
  constexpr std::string_view mask = "[hidden]";
  constexpr std::size_t telling_bytes = 16;
  if (secret.empty()) return;
  const std::string_view start = secret.substr(0, telling_bytes);
  for (std::size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + mask.size())) {
    const auto matched =
        std::ranges::mismatch(secret, std::string_view(text).substr(at)).in1 - secret.begin();
    std::size_t end = at + static_cast<std::size_t>(matched);
    // A partial match may be an earlier token, which starts like the present one. So hide the whole word.
    if (end - at < secret.size()) end = std::min(text.find(' ', end), text.size());
    text.replace(at, end - at, mask);
  }
}

using Stream = Owned<BIO, BIO_free>;

// The certificate's subject in the form of RFC 2253, as Java prints it. Empty if there is no certificate.
std::string subject_of(const Stream& pem) {
  const Owned<X509, X509_free> certificate(pem ? PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr)
                                               : nullptr);
  if (!certificate) return {};
  const Stream name(BIO_new(BIO_s_mem()));
  X509_NAME_print_ex(name.get(), X509_get_subject_name(certificate.get()), 0,
                     XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  std::string subject(BIO_ctrl_pending(name.get()), '\0');
  BIO_read(name.get(), subject.data(), static_cast<int>(subject.size()));
  return subject;
}

}  // namespace

Login::Login(const SinkSettings& settings)
    : settings_(settings),
      protocol_(lower_case(property("security.protocol"))),
      tokens_(TokenKeeper::shared(settings.oauth_token_command)) {}

std::string Login::property(const std::string& name) const {
  const auto found = settings_.properties.find(name);
  return found == settings_.properties.end() ? std::string() : found->second;
}

bool Login::verifies_certificates() const {
  const std::string value = lower_case(property("enable.ssl.certificate.verification"));
  return !value.starts_with('f') && value != "0";
}

std::string Login::mechanism() const {
  for (const char* name : {"sasl.mechanisms", "sasl.mechanism"}) {
    if (std::string value = property(name); !value.empty()) return value;
  }
  return "GSSAPI";
}

std::string Login::principal() const {
  std::string name = "ANONYMOUS";
  if (uses_sasl()) {
    name = tokens_ ? tokens_->current().subject : property("sasl.username");
  } else if (const std::string path = property("ssl.certificate.location"); uses_tls() && !path.empty()) {
    name = subject_of(Stream(BIO_new_file(path.c_str(), "r")));
  } else if (const std::string pem = property("ssl.certificate.pem"); uses_tls() && !pem.empty()) {
    name = subject_of(Stream(BIO_new_mem_buf(pem.c_str(), -1)));
  } else if (uses_tls() && !property("ssl.keystore.location").empty()) {
    name.clear();
  }
  return "User:" + (name.empty() ? "<this client>" : name);
}

std::string Login::conceal(std::string text) const {
  if (tokens_) conceal_in(text, tokens_->current().value);
  for (const auto& [name, value] : settings_.properties) {
    if (is_secret(name)) conceal_in(text, value);
  }
  return text;
}

Findings Login::check_settings() const {
  Findings findings;
  const bool names_tls = std::ranges::any_of(
      settings_.properties, [](const auto& entry) { return entry.first.starts_with("ssl."); });
  if (!uses_tls() && uses_sasl() && (mechanism() == "PLAIN" || mechanism() == "OAUTHBEARER")) {
    findings.push_back(Finding::warning("the password or token for Kafka crosses the network unencrypted",
                                        "set security.protocol: SASL_SSL under sink.properties"));
  } else if (!uses_tls() && names_tls) {
    findings.push_back(Finding::warning("sink.properties has ssl settings, but TLS is off",
                                        "set security.protocol to SSL or SASL_SSL"));
  }
  if (uses_tls() && !verifies_certificates()) {
    findings.push_back(
        Finding::warning("the brokers' certificates are not verified",
                         "remove enable.ssl.certificate.verification, and set ssl.ca.location"));
  }
  return findings;
}

}  // namespace tailrace::kafka
