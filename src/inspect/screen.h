#pragma once

#include <cstdint>
#include <exception>
#include <stop_token>
#include <string>
#include <string_view>

// Text for a person's terminal.
namespace tailrace::inspect {

// `text` with \uXXXX for each character that could move the cursor, begin an escape sequence or reorder the
// line, and for each byte that is not UTF-8. Inside a JSON string, that keeps the string's meaning.
std::string escaped(std::string_view text);
// Valid JSON on one line, escaped in that way.
std::string json_line(std::string json);

// In characters.
std::size_t width_of(std::string_view text);
std::string padded(std::string text, std::size_t width);

// "2024-02-29T12:00:00.123Z".
std::string describe_time(std::int64_t time_ms);

struct Style {
  enum class Ink : std::uint8_t { faint, bold, red, green, yellow, cyan };

  std::size_t columns = 0;  // Of the terminal. 0 if there is none, and then nothing is cut or wrapped.
  bool has_colour = false;

  static Style of_standard_output();

  std::string paint(std::string text, Ink ink) const;
  // A JSON value for reading. On a terminal it is cut to about `width` characters.
  std::string value(std::string_view json, std::size_t width) const;
};

// The reader of standard output has closed it, as `head` does.
class ReaderGone : public std::exception {
 public:
  const char* what() const noexcept override { return "the reader has gone"; }
};

// Buffers standard output. It throws ReaderGone, and Interrupted if a stop comes while the reader does not
// read. The process must ignore SIGPIPE.
class Output {
 public:
  explicit Output(std::stop_token stop);

  void write(std::string_view text);
  // It notices that the reader has gone even if there is nothing to write.
  void flush();

 private:
  std::stop_token stop_;
  std::size_t write_bytes_max_;
  std::string pending_;
};

}  // namespace tailrace::inspect
