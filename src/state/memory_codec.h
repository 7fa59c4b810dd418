#pragma once

#include <nlohmann/json_fwd.hpp>

#include "state/state.h"

// The parts of the stored table list that outlast a table: its hidden columns and the form of its keys.
namespace tailrace {

// Adds them to the document, unless they are empty.
void encode_memory(const State& state, nlohmann::json& document);
// Throws as the functions of stored_json.h do.
void decode_memory(const nlohmann::json& document, State& state);

}  // namespace tailrace
