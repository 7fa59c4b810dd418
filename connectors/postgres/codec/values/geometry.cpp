#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <initializer_list>
#include <span>

#include "postgres/codec/values/decoders.h"

namespace tailrace::postgres::codec {
namespace {

// The codes of OGC's well-known binary.
enum class Shape : std::uint8_t { point = 1, line_string = 2, polygon = 3 };

Value malformed_shape() {
  return Value::invalid("it is not a shape of its column's type");
}

// The numbers in `text`, whatever brackets are around them, with room after them for one more point. Empty if
// it is malformed.
std::span<double> parse_numbers(std::string_view text, Arena& arena) {
  const auto count = static_cast<std::size_t>(std::ranges::count(text, ',')) + 1;
  const std::span numbers(reinterpret_cast<double*>(arena.allocate((count + 2) * sizeof(double))), count);
  for (double& number : numbers) {
    std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    item.remove_prefix(std::min(item.find_first_not_of("([{<"), item.size()));
    item = item.substr(0, item.find_last_not_of(")]}>") + 1);
    const auto [end, error] = std::from_chars(item.begin(), item.end(), number);
    if (error != std::errc{} || end != item.end()) return {};
  }
  return numbers;
}

char* put_little_endian(char* out, std::uint64_t value, int size) {
  for (int i = 0; i < size; ++i, value >>= 8U) *out++ = static_cast<char>(value);
  return out;
}

// `coordinates` holds x and y in turn. A polygon has one ring.
Value well_known_binary(Shape shape, std::span<const double> coordinates, Arena& arena) {
  constexpr std::size_t header_bytes_max = 13;
  char* const start = arena.allocate(header_bytes_max + coordinates.size_bytes());
  char* next = put_little_endian(start, 1, 1);  // Says that the rest is little-endian.
  next = put_little_endian(next, static_cast<std::uint64_t>(shape), 4);
  if (shape == Shape::polygon) next = put_little_endian(next, 1, 4);
  if (shape != Shape::point) next = put_little_endian(next, coordinates.size() / 2, 4);
  for (const double coordinate : coordinates)
    next = put_little_endian(next, std::bit_cast<std::uint64_t>(coordinate), 8);
  return Value::of_text({start, next});
}

Value list_of(std::initializer_list<Value> items, Arena& arena) {
  const std::span<Value> list = arena.values(items.size());
  std::ranges::copy(items, list.begin());
  return Value::of_list(list);
}

Value point_value(std::span<const double> xy, Arena& arena) {
  return list_of(
      {Value::of_real(xy[0]), Value::of_real(xy[1]), well_known_binary(Shape::point, xy, arena), {}}, arena);
}

Value geometry_value(Shape shape, std::span<const double> coordinates,
                     std::initializer_list<std::string_view> extensions, Arena& arena) {
  const std::span<Value> texts = arena.values(extensions.size());
  std::ranges::transform(extensions, texts.begin(), Value::of_text);
  return list_of({well_known_binary(shape, coordinates, arena), {}, Value::of_list(texts)}, arena);
}

}  // namespace

Value decode_point(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  return numbers.size() == 2 ? point_value(numbers, arena) : malformed_shape();
}

Value decode_circle(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  if (numbers.size() != 3) return malformed_shape();
  return list_of({point_value(numbers.first(2), arena), Value::of_real(numbers[2])}, arena);
}

Value decode_line(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  if (numbers.size() != 3) return malformed_shape();
  return list_of({Value::of_real(numbers[0]), Value::of_real(numbers[1]), Value::of_real(numbers[2])}, arena);
}

Value decode_box(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  if (numbers.size() != 4) return malformed_shape();
  const auto [x1, y1, x2, y2] = std::array{numbers[0], numbers[1], numbers[2], numbers[3]};
  const std::array ring{x1, y1, x1, y2, x2, y2, x2, y1, x1, y1};
  return geometry_value(Shape::polygon, ring, {"type", "box"}, arena);
}

Value decode_segment(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  if (numbers.size() != 4) return malformed_shape();
  return geometry_value(Shape::line_string, numbers, {"type", "lseg"}, arena);
}

Value decode_path(std::string_view text, const Type&, Arena& arena) {
  const std::span<double> numbers = parse_numbers(text, arena);
  if (numbers.empty() || numbers.size() % 2 != 0) return malformed_shape();
  const std::string_view closed = text.starts_with('[') ? "false" : "true";
  return geometry_value(Shape::line_string, numbers, {"type", "path", "closed", closed}, arena);
}

Value decode_polygon(std::string_view text, const Type&, Arena& arena) {
  std::span<double> ring = parse_numbers(text, arena);
  if (ring.empty() || ring.size() % 2 != 0) return malformed_shape();
  // A ring repeats its first point, and PostgreSQL's polygons need not.
  if (ring.size() > 2 && !std::ranges::equal(ring.first(2), ring.last(2))) {
    ring = {ring.data(), ring.size() + 2};
    std::ranges::copy(ring.first(2), ring.last(2).begin());
  }
  return geometry_value(Shape::polygon, ring, {"type", "polygon"}, arena);
}

}  // namespace tailrace::postgres::codec
