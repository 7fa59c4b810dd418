#include "made_binlog.h"

#include <zlib.h>
#include <zstd.h>

#include "mysql/position/bytes.h"
#include "mysql/protocol/events.h"

namespace tailrace::fuzz {
namespace {

using mysql::append_little_endian;
using mysql::EventType;

constexpr std::size_t crc_bytes = 4;

std::string framed_event(unsigned type, unsigned flags, std::string_view body, std::uint64_t end,
                         bool with_crc) {
  std::string event;
  append_little_endian(event, 1000, 4);
  append_little_endian(event, type, 1);
  append_little_endian(event, 1, 4);
  append_little_endian(event, mysql::event_header_bytes + body.size() + (with_crc ? crc_bytes : 0), 4);
  append_little_endian(event, end, 4);
  append_little_endian(event, flags, 2);
  event += body;
  if (with_crc)
    append_little_endian(event, ::crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), event.size()),
                         crc_bytes);
  return event;
}

std::string with_deflated_tail(std::string_view body) {
  const std::size_t mark = body.find("|z|");
  if (mark == std::string_view::npos) return std::string(body);
  const std::string_view tail = body.substr(mark + 3);
  uLongf size = ::compressBound(tail.size());
  std::string stream(size, '\0');
  ::compress2(reinterpret_cast<Bytef*>(stream.data()), &size, reinterpret_cast<const Bytef*>(tail.data()),
              tail.size(), 1);
  return std::string(body.substr(0, mark)) + '\x82' + static_cast<char>(tail.size() >> 8U) +
         static_cast<char>(tail.size()) + stream.substr(0, size);
}

class MadeDump final : public mysql::Dump {
 public:
  void add(std::string_view event) { events_.emplace_back(event.begin(), event.end()); }

  // Each event is freed when the next is asked for, so that a view which outlives it shows.
  std::optional<std::string_view> next(Clock::time_point) override {
    if (ended()) return std::nullopt;
    if (next_ > 0) events_[next_ - 1] = std::vector<char>();
    if (next_++ == events_.size()) return std::nullopt;
    return std::string_view(events_[next_ - 1].data(), events_[next_ - 1].size());
  }
  bool ended() const override { return next_ > events_.size(); }

 private:
  std::vector<std::vector<char>> events_;
  std::size_t next_ = 0;
};

}  // namespace

MadeBinlog::MadeBinlog(Input& input, bool mariadb) : mariadb_(mariadb) {
  std::string to_pack;
  while (!input.at_end()) {
    std::string_view piece = input.piece();
    const unsigned type = take_option(piece);
    const unsigned form = take_option(piece);
    const unsigned flags = form & 0xF8U;
    const std::string body = (form & deflated) != 0 ? with_deflated_tail(piece) : std::string(piece);

    const mysql::Event event{.type = static_cast<EventType>(type)};
    if ((form & raw) != 0 || event.type == EventType::rotate || event.type == EventType::format_description ||
        event.type == EventType::transaction_payload ||
        ((form & packed) != 0 && event.role() == mysql::EventRole::group_start))
      addressable_ = false;

    if ((form & packed) != 0) {
      to_pack += (form & raw) != 0 ? body : framed_event(type, flags, body, 0, false);
      continue;
    }
    add_packed(to_pack);
    if ((form & raw) != 0)
      events_.emplace_back(end_.offset, body);
    else
      add(type, flags, body);
  }
  add_packed(to_pack);
}

void MadeBinlog::add(unsigned type, unsigned flags, std::string_view body) {
  const std::uint64_t offset = end_.offset;
  end_.offset += mysql::event_header_bytes + body.size() + crc_bytes;
  events_.emplace_back(offset, framed_event(type, flags, body, end_.offset, true));
}

void MadeBinlog::add_packed(std::string& events) {
  if (events.empty()) return;
  std::string frame(ZSTD_compressBound(events.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), events.data(), events.size(), 1));
  add(static_cast<unsigned>(EventType::transaction_payload), 0, std::string("\2\1\0\0", 4) + frame);
  events.clear();
}

std::unique_ptr<mysql::Dump> MadeBinlog::read_again(const mysql::FilePlace& from) {
  constexpr unsigned artificial = 0x20;
  std::string rotation;
  append_little_endian(rotation, from.offset, 8);
  auto dump = std::make_unique<MadeDump>();
  dump->add(
      framed_event(static_cast<unsigned>(EventType::rotate), artificial, rotation + from.file, 0, true));
  for (const auto& [offset, event] : events_) {
    if (offset >= from.offset) dump->add(event);
  }
  return dump;
}

}  // namespace tailrace::fuzz
