#include "format/encoder.h"

#include "format/dead_letter.h"
#include "format/debezium_json.h"
#include "format/past_event.h"

namespace tailrace {
namespace {

class DebeziumJsonFormat final : public Format {
 public:
  DebeziumJsonFormat(std::string pipeline_name, const FormatSettings& settings, SourceInfo source)
      : pipeline_name_(std::move(pipeline_name)), settings_(settings), source_(std::move(source)) {}

  std::unique_ptr<TableEncoder> encoder_for(TablePtr table, const Topic& topic) const override {
    return std::make_unique<format::DebeziumJsonEncoder>(pipeline_name_, settings_, source_, std::move(table),
                                                         topic);
  }

  void mark_last_read(Batch& batch, const Record& read) const override {
    format::mark_snapshot_end({batch.bytes.data() + read.value.offset, read.value.size});
  }

  void write_dead_letter(Buffer& out, const DeadLetter& letter) const override {
    format::write_dead_letter(out, letter, pipeline_name_, source_);
  }

  std::string_view key_text(std::string_view key) const override { return format::payload_of(key); }

 private:
  std::string pipeline_name_;
  FormatSettings settings_;
  SourceInfo source_;
};

}  // namespace

std::unique_ptr<Format> make_format(const std::string& pipeline_name, const FormatSettings& settings,
                                    const SourceInfo& source) {
  return std::make_unique<DebeziumJsonFormat>(pipeline_name, settings, source);
}

}  // namespace tailrace
