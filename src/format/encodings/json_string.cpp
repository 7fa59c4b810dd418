#include "base/json_escapes.h"
#include "format/encodings/json_text.h"

namespace tailrace::format {
namespace {

constexpr std::size_t escape_bytes_max = 12;

char* put_code_unit(char* out, unsigned unit) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  *out++ = '\\';
  *out++ = 'u';
  for (const unsigned shift : {12U, 8U, 4U, 0U}) *out++ = digits[(unit >> shift) & 0xFU];
  return out;
}

// Takes the first character off `text`, and writes its escape.
char* put_escape(char* out, std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first >= four_byte_lead && text.size() >= 4) {
    unsigned code_point = first & 0x07U;
    for (const char next : text.substr(1, 3))
      code_point = code_point << 6U | (static_cast<unsigned char>(next) & 0x3FU);
    text.remove_prefix(4);
    const unsigned offset = code_point - 0x10000;
    return put_code_unit(put_code_unit(out, 0xD800 | ((offset >> 10U) & 0x3FFU)), 0xDC00 | (offset & 0x3FFU));
  }
  const char letter = short_json_escape(text[0]);
  text.remove_prefix(1);
  if (letter == 0) return put_code_unit(out, first);
  *out++ = '\\';
  *out++ = letter;
  return out;
}

}  // namespace

void write_string(Buffer& out, std::string_view text) {
  // Room for one escape at a time: the worst case would reserve six times a large value.
  char* next = out.reserve(text.size() + escape_bytes_max + 2);
  *next++ = '"';
  while (true) {
    const std::size_t plain = copy_json_plain(text, next);
    next += plain;
    text.remove_prefix(plain);
    if (text.empty()) break;
    out.end_at(put_escape(next, text));
    next = out.reserve(text.size() + escape_bytes_max + 1);
  }
  *next++ = '"';
  out.end_at(next);
}

void write_base64(Buffer& out, std::string_view bytes) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char* next = out.reserve((bytes.size() + 2) / 3 * 4 + 2);
  const auto put_group = [&](unsigned char first, unsigned char second, unsigned char third) {
    const unsigned group = unsigned{first} << 16U | unsigned{second} << 8U | third;
    next[0] = alphabet[group >> 18U];
    next[1] = alphabet[(group >> 12U) & 0x3FU];
    next[2] = alphabet[(group >> 6U) & 0x3FU];
    next[3] = alphabet[group & 0x3FU];
    next += 4;
  };
  *next++ = '"';
  for (; bytes.size() >= 3; bytes.remove_prefix(3)) put_group(bytes[0], bytes[1], bytes[2]);
  if (!bytes.empty()) {
    put_group(bytes[0], bytes.size() == 2 ? bytes[1] : '\0', 0);
    next[-1] = '=';
    if (bytes.size() == 1) next[-2] = '=';
  }
  *next++ = '"';
  out.end_at(next);
}

std::string json_string(std::string_view text) {
  Buffer out;
  write_string(out, text);
  return std::string(out.view());
}

}  // namespace tailrace::format
