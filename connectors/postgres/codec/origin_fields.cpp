#include "postgres/codec/origin_fields.h"

#include <algorithm>

#include "base/digits.h"
#include "base/text.h"

namespace tailrace::postgres {
namespace {

enum OriginIndex : std::uint8_t { xid_index, lsn_index, origin_name_index, origin_lsn_index };

char* put_quoted_lsn(char* out, Lsn lsn) {
  *out++ = '"';
  out = put_unsigned(out, lsn.value);
  *out++ = '"';
  return out;
}

}  // namespace

void OriginFields::begin(std::uint32_t xid, std::optional<Lsn> previous) {
  values_ = {};
  if (xid != 0) values_[xid_index] = Value::of_integer(xid);
  char* out = sequence_.data();
  *out++ = '[';
  out = previous ? put_quoted_lsn(out, *previous) : std::ranges::copy(std::string_view("null"), out).out;
  *out++ = ',';
  sequence_prefix_size_ = out - sequence_.data();
}

void OriginFields::set_replication_origin(std::string_view name, Lsn lsn) {
  origin_name_ = name;
  // A SQL_ASCII database can hold a name that is not UTF-8. JSON cannot, and the field is optional.
  values_[origin_name_index] = is_utf8(name) ? Value::of_text(origin_name_) : Value();
  values_[origin_lsn_index] = Value::of_integer(static_cast<std::int64_t>(lsn.value));
}

void OriginFields::stamp(Change& change, Lsn lsn) {
  values_[lsn_index] = Value::of_integer(static_cast<std::int64_t>(lsn.value));
  char* end = put_quoted_lsn(sequence_.data() + sequence_prefix_size_, lsn);
  *end++ = ']';
  change.sequence = Value::of_text({sequence_.data(), end});
  change.origin = values_;
}

}  // namespace tailrace::postgres
