#include "failover/host_list.h"

#include <deque>

#include "base/log.h"
#include "failover/elected_source.h"

namespace tailrace {
namespace {

std::string address_text(const Address& address) {
  const bool is_ipv6 = !address.host.starts_with('/') && address.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? '[' + address.host + ']' : address.host, address.port);
}

class HostList final : public SourceConnector {
 public:
  HostList(const Settings& settings, DatabaseKind kind) : kind_(std::move(kind)) {
    for (const Address& address : settings.source.hosts) {
      Settings& own = settings_.emplace_back(settings);
      own.source.host = address.host;
      own.source.port = address.port;
      addresses_.push_back(address_text(address));
      connectors_.push_back(kind_.make_connector(own));
    }
  }

  const SourceInfo& info() const override { return connectors_.front()->info(); }

  std::unique_ptr<Source> connect(std::stop_token stop) override {
    std::unique_ptr<HostPoll> poll = start_poll();
    const std::vector<HostAnswer> answers = poll->await_answers(stop);
    const std::size_t elected = elect(answers);
    poll->follow(elected, *answers[elected].role);
    log::info("reading from {}", addresses_[elected]);
    return while_elected(*connectors_[elected], std::move(poll), stop);
  }

  SourceReport check(const State* state, const std::stop_token& stop) override {
    const std::vector<HostAnswer> answers = start_poll()->await_answers(stop, true);
    const std::size_t elected = elect(answers);
    SourceReport report = connectors_[elected]->check(state, stop);
    report.findings.insert(report.findings.begin(), Finding::ok(answers[elected].text()));
    for (std::size_t host = 0; host < answers.size(); ++host) {
      const std::optional<ServerRole>& role = answers[host].role;
      if (role && role->server == answers[elected].role->server) continue;
      for (Finding& finding : check_other(answers[host], host, elected, stop))
        report.findings.push_back(std::move(finding));
    }
    return report;
  }

  SourceLag lag(const Checkpoint& checkpoint, const std::stop_token& stop) override {
    return primary(stop).lag(checkpoint, stop);
  }

  std::unique_ptr<TableReader> open_table_reader(const State& state, std::stop_token stop) override {
    return primary(stop).open_table_reader(state, stop);
  }

  bool is_at_or_past(const Position& position, const Position& other) const override {
    return connectors_.front()->is_at_or_past(position, other);
  }

  SourceCounters counters() const override {
    SourceCounters sums;
    for (const auto& connector : connectors_) {
      for (const auto& [name, count] : connector->counters()) sums[name] += count;
    }
    return sums;
  }

  std::vector<std::string> drop(const Checkpoint& checkpoint, const std::stop_token& stop) override {
    return primary(stop).drop(checkpoint, stop);
  }

 private:
  std::unique_ptr<HostPoll> start_poll() const {
    return std::make_unique<HostPoll>(addresses_, [this](std::size_t host, std::stop_token stop) {
      return kind_.open_probe(settings_[host].source, std::move(stop));
    });
  }

  SourceConnector& primary(const std::stop_token& stop) {
    return *connectors_[elect(start_poll()->await_answers(stop))];
  }

  // A fault of another host does not keep the pipeline from running now, so each is only a warning.
  Findings check_other(const HostAnswer& answer, std::size_t host, std::size_t elected,
                       const std::stop_token& stop) const {
    const std::string no_answer_fix = "bring it back, or take it out of source.hosts";
    if (!answer.role) return {Finding::warning(answer.text(), no_answer_fix)};
    Findings findings;
    try {
      findings = kind_.check_standby(settings_[host].source, settings_[elected].source, stop);
    } catch (const Error& error) {
      findings = {Finding::warning(error.what(), error.fix().empty() ? no_answer_fix : error.fix())};
    }
    std::erase_if(findings, [](const Finding& finding) { return finding.level == Finding::Level::ok; });
    for (Finding& finding : findings)
      finding = Finding::warning(fmt::format("standby {}: {}", answer.address, finding.text), finding.fix);
    if (findings.empty()) findings.push_back(Finding::ok(answer.text() + ", and could take over"));
    return findings;
  }

  const DatabaseKind kind_;
  std::deque<Settings> settings_;  // Connectors refer to them.
  std::vector<std::string> addresses_;
  std::vector<std::unique_ptr<SourceConnector>> connectors_;
};

}  // namespace

std::unique_ptr<SourceConnector> connect_to_hosts(const Settings& settings, DatabaseKind kind) {
  if (settings.source.hosts.size() < 2) return kind.make_connector(settings);
  return std::make_unique<HostList>(settings, std::move(kind));
}

}  // namespace tailrace
