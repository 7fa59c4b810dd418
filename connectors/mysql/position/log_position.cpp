#include "mysql/position/log_position.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/error.h"
#include "base/text.h"

namespace tailrace::mysql {
namespace {

// Files are compared by their numbers and not as text, since the number outgrows its six digits.
std::uint64_t file_number(std::string_view file) {
  return parse_integer<std::uint64_t>(file.substr(file.rfind('.') + 1)).value_or(0);
}

std::string escaped_place(const FilePlace& place) {
  std::string result;
  for (const char c : place.text()) {
    const auto byte = static_cast<std::uint8_t>(c);
    result += byte <= ' ' || byte > '~' || c == '%' ? '%' + to_lower_hex({&c, 1}) : std::string(1, c);
  }
  return result;
}

std::optional<FilePlace> unescaped_place(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i];
      continue;
    }
    const auto byte = parse_integer<std::uint8_t>(text.substr(i + 1, 2), 16);
    if (!byte) return std::nullopt;
    plain += static_cast<char>(*byte);
    i += 2;
  }
  return FilePlace::parse(plain);
}

bool read_position_field(LogPosition& position, std::string_view field) {
  const std::size_t equals = field.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view name = field.substr(0, equals);
  const std::string_view value = field.substr(equals + 1);
  if (name == "gtids") return (position.gtids = GtidSet::parse(value)).has_value();
  if (name == "domains") return (position.domains = DomainGtids::parse(value)).has_value();
  if (name == "seen") return !(position.seen = DomainHistory::parse(value).value_or(DomainHistory())).empty();
  if (name == "server") return !(position.server = value).empty();
  if (name == "begun") return (position.file_begun_s = parse_integer<std::uint32_t>(value).value_or(0)) != 0;
  if (name == "file") return !(position.place = unescaped_place(value).value_or(FilePlace{})).file.empty();
  const std::size_t at = value.find('@');
  if (name != "xa" || at == std::string_view::npos) return false;
  const auto place = unescaped_place(value.substr(at + 1));
  return place && position.prepared.emplace(value.substr(0, at), *place).second;
}

}  // namespace

std::optional<FilePlace> FilePlace::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view name = text.substr(0, colon);
  const auto number = parse_integer<std::uint64_t>(text.substr(colon + 1));
  if (!number || *number < first_event_offset || *number > offset_max || file_number(name) == 0)
    return std::nullopt;
  return FilePlace{std::string(name), *number};
}

std::string FilePlace::text() const {
  return fmt::format("{}:{}", file, offset);
}

bool FilePlace::is_before(const FilePlace& other) const {
  return file == other.file ? offset < other.offset : file_number(file) < file_number(other.file);
}

LogPosition LogPosition::of(const Position& position) {
  LogPosition result;
  const auto read = [&](std::string_view field) { return read_position_field(result, field); };
  if (!std::ranges::all_of(split_trimmed(position.text, ' '), read) ||
      (!result.has_gtids() && (result.place.file.empty() || result.server.empty()))) {
    throw Failure(fmt::format("the stored position \"{}\" is not one of a MySQL source", position.text),
                  "set source.type back, or give this pipeline another name");
  }
  return result;
}

std::optional<LogPosition> LogPosition::parse_start(std::string_view text) {
  if (split_trimmed(text, ',').empty()) return std::nullopt;
  if (auto set = GtidSet::parse(text)) return LogPosition{.gtids = std::move(set)};
  if (auto last = DomainGtids::parse(text)) return LogPosition{.domains = std::move(last)};
  if (auto start = FilePlace::parse(text)) return LogPosition{.place = std::move(*start)};
  return std::nullopt;
}

Position LogPosition::stored() const {
  std::vector<std::string> fields;
  if (gtids) fields.push_back("gtids=" + gtids->text());
  if (domains) fields.push_back("domains=" + domains->text());
  if (!seen.empty()) fields.push_back("seen=" + seen.text());
  if (!place.file.empty()) fields.push_back("file=" + escaped_place(place));
  if (file_begun_s != 0) fields.push_back(fmt::format("begun={}", file_begun_s));
  if (!server.empty()) fields.push_back("server=" + server);

  std::vector<std::pair<std::string, FilePlace>> oldest(std::min(prepared.size(), prepared_stored_max));
  const auto start_of = [](const auto& entry) -> const FilePlace& { return entry.second; };
  std::ranges::partial_sort_copy(prepared, oldest, &FilePlace::is_before, start_of, start_of);
  for (const auto& [xid, start] : oldest)
    fields.push_back(fmt::format("xa={}@{}", xid, escaped_place(start)));
  return {join(fields, " ")};
}

void LogPosition::add(const DomainGtid& gtid) {
  if (seen.has_domain(gtid.domain) || !domains->last_of(gtid.domain)) seen.add(gtid);
  domains->add(gtid);
}

bool LogPosition::contains(const LogPosition& other) const {
  if (gtids && other.gtids) return gtids->contains(*other.gtids);
  if (domains && other.domains && domains->contains(*other.domains)) return true;
  return server == other.server && !place.file.empty() && !other.place.file.empty() &&
         !place.is_before(other.place);
}

}  // namespace tailrace::mysql
