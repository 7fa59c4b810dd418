#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "connector/sink.h"
#include "state/state_codec.h"

namespace tailrace::fake {

struct Event {
  std::string op;
  std::int64_t key = 0;
  std::int64_t version = 0;
  bool last_read = false;
  std::size_t commit = 0;  // How many commits came before its own.
};

class Store final : public SinkConnector {
 public:
  std::vector<Event> events;  // Committed, without tombstones.
  std::optional<State> state;
  std::size_t commits = 0;
  std::size_t opens = 0;
  std::optional<Milliseconds> uncommitted_max;
  std::function<void()> hazard = [] {};  // Before each write, and before and after each commit.

  bool keeps_state() const override { return true; }

  std::unique_ptr<Sink> open(std::stop_token) override {
    ++opens;
    return std::make_unique<Writer>(*this);
  }

  std::unique_ptr<Presence> announce(const std::string&, const std::stop_token&) override { return nullptr; }
  std::optional<State> read_state(const std::stop_token&) override { return state; }
  bool is_live(const std::stop_token&) override { return false; }
  Findings check(std::span<const Topic* const>, const std::stop_token&) override { return {}; }
  void drop_state(const std::stop_token&) override { state.reset(); }

 private:
  class Writer final : public Sink {
   public:
    explicit Writer(Store& store) : store_(store) {}

    std::optional<State> stored_state() override { return store_.state; }
    void prepare(std::span<const Topic* const>) override {}

    void write(const Batch& batch) override {
      store_.hazard();
      for (const Record& record : batch.records) {
        if (record.value.is_null()) continue;
        const auto value = nlohmann::json::parse(*batch.view(record.value));
        const auto& row = value.at(value.at("op") == "d" ? "before" : "after");
        pending_.push_back({value.at("op"), row.at("id"),
                            row.at("version").is_null() ? 0 : row.at("version").get<std::int64_t>(),
                            value.at("source").at("snapshot") == "last", store_.commits});
      }
    }

    void commit(const State& next) override {
      store_.hazard();
      store_.events.insert(store_.events.end(), pending_.begin(), pending_.end());
      pending_.clear();
      store_.state = decode_tables(encode_tables(next));
      store_.state->checkpoint = decode_checkpoint(encode_checkpoint(next.checkpoint));
      ++store_.commits;
      store_.hazard();
    }

    std::optional<Milliseconds> uncommitted_max() const override { return store_.uncommitted_max; }

   private:
    Store& store_;
    std::vector<Event> pending_;
  };
};

}  // namespace tailrace::fake
