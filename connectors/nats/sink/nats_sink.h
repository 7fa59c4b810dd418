#pragma once

#include <memory>
#include <stop_token>

#include "config/settings.h"
#include "connector/sink.h"
#include "nats/sink/batch_writer.h"
#include "nats/stream/layout.h"

namespace tailrace::nats {

// The references must outlive the sink.
std::unique_ptr<Sink> open_sink(const BrokerSettings& settings, const Layout& layout, SinkMemory& memory,
                                const std::stop_token& stop);

}  // namespace tailrace::nats
