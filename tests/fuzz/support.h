#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/format_settings.h"
#include "format/encoder.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::fuzz {

// One byte of options, then pieces with |~| between them. Unlike lengths, those survive an insertion.
class Input {
 public:
  explicit Input(std::string_view bytes);

  unsigned options() const { return options_; }
  bool at_end() const { return next_ == pieces_.size(); }
  // Empty past the end. Each lies in a block of its own size, so that a read beyond it shows.
  std::string_view piece();

 private:
  unsigned options_ = 0;
  std::vector<std::vector<char>> pieces_;
  std::size_t next_ = 0;
};

// Takes the first byte off, or gives 0.
unsigned take_option(std::string_view& piece);

// By nlohmann/json, which also wants UTF-8.
bool is_json(std::string_view text);

// From the low three bits.
FormatSettings format_of(unsigned options);

// Encodes the change, and requires that every key, value and header is JSON, and that the row can be read
// back. Gives the keys and rows, or the refusal of a bad record, whose dead letter is JSON too. Origin values
// that it lacks are null.
std::string check_encoding(Change change, const SourceInfo& source, const FormatSettings& settings);

// Of a server that knows Unicode's encodings, and a few characters of latin1, gbk, ujis and gb18030.
mysql::CodecContext codec_context(bool mariadb);

}  // namespace tailrace::fuzz
