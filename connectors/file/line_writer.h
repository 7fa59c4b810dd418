#pragma once

#include <functional>
#include <string_view>

#include "model/batch.h"

namespace tailrace::file {

// Turns records whose keys, values and header values are JSON into lines of {topic, key, value, headers}.
class LineWriter {
 public:
  // Takes whole lines, which last for the call.
  using Output = std::function<void(std::string_view)>;

  explicit LineWriter(Output output) : output_(std::move(output)) {}

  // Every line has gone to the output when this returns.
  void write(const Batch& batch);

 private:
  void append_line(const Batch& batch, const Record& record);

  Output output_;
  Buffer lines_;
};

}  // namespace tailrace::file
