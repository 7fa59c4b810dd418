#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct ZSTD_CCtx_s;

// A compressed copy of a batch, from which any instance can complete it. docs/stored-formats.md describes it.
namespace tailrace::nats {

struct BatchCopy {
  struct Entry {
    std::string subject;
    std::string headers;  // As Headers::text(), without those of the batch.
    std::string data;

    bool operator==(const Entry&) const = default;
  };

  std::vector<Entry> entries;
  std::string checkpoint;
};

// Makes one copy after another.
class BatchCopier {
 public:
  BatchCopier();

  void add(std::string_view subject, std::string_view headers, std::string_view data);
  // Returns the copy of what was added since the last call.
  std::string finish(std::string_view checkpoint);

 private:
  struct Free {
    void operator()(ZSTD_CCtx_s* context) const;
  };

  void add_part(std::string_view part);
  void compress(bool is_end);

  std::unique_ptr<ZSTD_CCtx_s, Free> context_;
  std::string plain_;  // Yet to be compressed.
  std::string copy_;
};

// Nothing if it is cut short or damaged. Throws Failure if it is newer than this release.
std::optional<BatchCopy> decode_batch_copy(std::string_view bytes);

}  // namespace tailrace::nats
