// What the HTTP server says of samples.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "ops/health.h"
#include "ops/metrics.h"
#include "ops/status_json.h"

namespace tailrace::ops {
namespace {

using testing::HasSubstr;
using testing::Not;

std::shared_ptr<Sample> sample_named(const std::string& name, const TableStates& tables = {}) {
  auto sample = std::make_shared<Sample>();
  sample->name = name;
  sample->metrics.phase = MetricsSnapshot::Phase::streaming;
  sample->metrics.tables = std::make_shared<TableStates>(tables);
  return sample;
}

TEST(ProcessProbes, FailOnlyIfEveryPipelinesDoes) {
  const auto a = sample_named("a");
  const auto b = sample_named("b");
  b->health.ok = b->readiness.ok = false;
  EXPECT_TRUE(check_process_health({a, b}).ok);
  EXPECT_EQ(check_process_health({a, b}).reason, "1 of 2 pipelines alive; stuck: b");
  EXPECT_TRUE(check_process_readiness({a, b}).ok);
  a->readiness.ok = false;
  EXPECT_FALSE(check_process_readiness({a, b}).ok);
  EXPECT_TRUE(check_process_health({a, b}).ok);
  a->health.ok = false;
  EXPECT_FALSE(check_process_health({a, b}).ok);
}

TEST(ProcessProbes, CallAProcessWithNoPipelineAliveButNotReady) {
  EXPECT_TRUE(check_process_health({}).ok);
  EXPECT_FALSE(check_process_readiness({}).ok);
}

TEST(Metrics, OfSeveralPipelinesHaveEachFamilyAndTheProcessOnce) {
  const auto failed = sample_named("b");
  failed->metrics.failure = Incident{.text = "why"};
  const std::string text = list_metrics_text({sample_named("a"), failed});
  EXPECT_EQ(text.find("# TYPE tailrace_state "), text.rfind("# TYPE tailrace_state "));
  EXPECT_THAT(text, HasSubstr(R"(tailrace_state{pipeline="a",state="streaming"} 1)"));
  EXPECT_THAT(text, HasSubstr(R"(tailrace_state{pipeline="b",state="streaming"} 0)"));
  EXPECT_THAT(text, HasSubstr(R"(tailrace_pipeline_failed{pipeline="b"} 1)"));
  EXPECT_THAT(text, HasSubstr("\nprocess_cpu_seconds_total "));
  EXPECT_THAT(text, Not(HasSubstr("process_cpu_seconds_total{")));
  EXPECT_THAT(metrics_text(*failed), HasSubstr(R"(process_cpu_seconds_total{pipeline="b"})"));
}

TEST(Documents, SayThatAVerificationOrAJobFailedButNotWhy) {
  TableStates tables;
  TableState& table = tables[{"s", "t"}];
  table.verification = Verification{.error = "secret"};
  table.jobs = {Job{.error = "secret"}};
  const auto sample = sample_named("a", tables);
  sample->verify_every_s = 60;
  for (const std::string& text :
       {status_json(*sample), page_json(*sample), event_json(*sample), metrics_text(*sample)}) {
    EXPECT_THAT(text, HasSubstr("failing"));
    EXPECT_THAT(text, Not(HasSubstr("secret")));
  }
}

TEST(Documents, CountATableWithSeveralTroublesOnce) {
  TableStates tables;
  TableState& table = tables[{"s", "t"}];
  table.behind = "why";
  table.jobs = {Job{.reason = "one"}, Job{.reason = "two"}};
  const auto sample = sample_named("a", tables);
  sample->troubles = find_troubles({}, tables, {});
  EXPECT_EQ(nlohmann::json::parse(list_json({sample}))["pipelines"][0]["tables_in_trouble"],
            nlohmann::json::parse(R"({"left_out": 0, "behind": 1, "paused": 0, "repairing": 0})"));
}

}  // namespace
}  // namespace tailrace::ops
