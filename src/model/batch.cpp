#include "model/batch.h"

#include <span>

namespace tailrace {

void Batch::add_header(const Header& header) {
  Record& record = records.back();
  if (record.header_count++ == 0) record.first_header = static_cast<std::uint32_t>(headers.size());
  headers.push_back(header);
}

void Batch::reserve_like(const Mark& size) {
  constexpr std::size_t usual_bytes_max = std::size_t{2} << 20U;
  if (size.records == 0 || size.bytes > usual_bytes_max) return;
  bytes.reserve(size.bytes + size.bytes / 16);
  records.reserve(size.records + size.records / 16);
}

void Batch::truncate(const Mark& mark) {
  bytes.truncate(mark.bytes);
  records.resize(mark.records);
  headers.resize(mark.headers);
}

Batch Batch::split_off(const Mark& mark) {
  Batch tail;
  tail.append(*this, mark);
  truncate(mark);
  return tail;
}

void Batch::append(const Batch& other, const Mark& from) {
  const Mark to = mark();
  const auto rebase = [&](Slice& slice) {
    if (!slice.is_null()) slice.offset = slice.offset - from.bytes + to.bytes;
  };
  bytes.append(other.bytes.view().substr(from.bytes));
  for (Record record : std::span(other.records).subspan(from.records)) {
    rebase(record.key);
    rebase(record.value);
    if (record.header_count > 0)
      record.first_header = static_cast<std::uint32_t>(record.first_header - from.headers + to.headers);
    records.push_back(record);
  }
  for (Header header : std::span(other.headers).subspan(from.headers)) {
    rebase(header.value);
    headers.push_back(header);
  }
}

std::size_t Batch::memory_bytes() const {
  return bytes.capacity() + records.capacity() * sizeof(Record) + headers.capacity() * sizeof(Header);
}

}  // namespace tailrace
