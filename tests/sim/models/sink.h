#pragma once

#include <memory>

#include "connector/sink.h"
#include "sim/models/broker.h"
#include "sim/runtime/hazards.h"

namespace tailrace::sim {

// The model broker as a sink. It stores the state, and shows that an instance is live, with the code that the
// Kafka sink uses. The arguments must outlive the result, and `settings` also the broker's last commit.
std::unique_ptr<SinkConnector> make_model_sink(const Settings& settings, SimulatedRuntime& runtime,
                                               Hazards& hazards, Broker& broker);

}  // namespace tailrace::sim
