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

// A table list that has no tables of its own, but says how many are stored apart from it, each as a list of
// one.
std::string encode_table_index(const KeyPins& pins, std::size_t record_count);
// Adds the tables of a list to `state`, and returns how many records it says are stored apart.
std::uint64_t add_tables(std::string_view json, State& state);

std::string encode_request(const Request& request);
Request decode_request(std::string_view json);

}  // namespace tailrace
