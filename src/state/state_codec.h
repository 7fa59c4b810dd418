#pragma once

#include <string>
#include <string_view>

#include "state/request.h"
#include "state/state.h"

// The stored form of the state and of requests: versioned JSON documents, described in
// docs/stored-formats.md. Decoding throws Failure for a damaged document, or one that a newer release wrote.
namespace tailrace {

std::string encode_checkpoint(const Checkpoint& checkpoint);
Checkpoint decode_checkpoint(std::string_view json);

// The table list is all of the state but its checkpoint.
std::string encode_tables(const State& state);
State decode_tables(std::string_view json);

std::string encode_request(const Request& request);
Request decode_request(std::string_view json);

}  // namespace tailrace
