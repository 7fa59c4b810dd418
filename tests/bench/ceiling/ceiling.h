#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

// The least work that a client of each server can do. None of tailrace's code is in it.
namespace ceiling {

using Arguments = std::span<const std::string>;
using Clock = std::chrono::steady_clock;

// Each returns the time from its first row to its last, or throws.
Clock::duration read_postgres_tables(Arguments tables);
Clock::duration read_postgres_log(Arguments slot);  // Drops the slot. The publication has its name.
Clock::duration read_mysql_tables(Arguments tables);
Clock::duration read_mysql_log(Arguments file_and_offset);
// It goes round the topics, whose names commas separate, and gives each a step of records.
Clock::duration produce(Arguments brokers_topics_file_count_step);
Clock::duration consume(Arguments brokers_topic_count);
Clock::duration add_to_redis(Arguments port_stream_file_count);
// Each step has one answer. One of several messages is an atomic batch.
Clock::duration publish_to_nats(Arguments port_subject_file_count_step);

// A record falls due after each gap, and its key holds that time. Each transaction takes those that are due
// to the first topic, and a checkpoint to the second. Then comes the pause. All times are in microseconds.
// This one returns the CPU time that it took.
Clock::duration tick(Arguments brokers_topics_count_gap_pause);

// The file holds keys and values in turn, a line each.
std::vector<std::string> read_records(const std::string& path);

// The environment's SOURCE_HOST and the like.
const char* source(const std::string& key);

void expect(bool holds, const char* otherwise);

}  // namespace ceiling
