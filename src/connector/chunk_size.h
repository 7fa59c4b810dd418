#pragma once

#include <algorithm>
#include <cstddef>

namespace tailrace {

// Finds how many rows make a chunk of about a given size, when nothing says beforehand how large rows are.
class ChunkSize {
 public:
  ChunkSize(std::size_t bytes_wanted, std::size_t rows_max)
      : bytes_wanted_(bytes_wanted), rows_max_(rows_max), rows_(std::min<std::size_t>(rows_max, 64)) {}

  std::size_t rows() const { return rows_; }

  // A chunk that grows past this is better given up and read again.
  std::size_t bytes_max() const { return bytes_wanted_ * 4; }

  void learn(std::size_t rows, std::size_t bytes) {
    if (rows == 0) return;
    const std::size_t fitting = bytes_wanted_ / (bytes / rows + 1);
    rows_ = std::clamp<std::size_t>(fitting, 1, std::min(rows_ * 4, rows_max_));
  }

 private:
  std::size_t bytes_wanted_;
  std::size_t rows_max_;
  std::size_t rows_;
};

}  // namespace tailrace
