#include "model/batch.h"

#include <span>

namespace tailrace {

void Batch::add_header(const Header& header) {
  Record& record = records.back();
  if (record.header_count++ == 0) record.first_header = static_cast<std::uint32_t>(headers.size());
  headers.push_back(header);
}

void Batch::truncate(const Mark& mark) {
  bytes.truncate(mark.bytes);
  records.resize(mark.records);
  headers.resize(mark.headers);
}

Batch Batch::split_off(const Mark& mark) {
  const auto rebase = [&](Slice& slice) {
    if (!slice.is_null()) slice.offset -= mark.bytes;
  };
  Batch tail;
  tail.bytes.append(bytes.view().substr(mark.bytes));
  for (Record record : std::span(records).subspan(mark.records)) {
    rebase(record.key);
    rebase(record.value);
    if (record.header_count > 0) record.first_header -= static_cast<std::uint32_t>(mark.headers);
    tail.records.push_back(record);
  }
  for (Header header : std::span(headers).subspan(mark.headers)) {
    rebase(header.value);
    tail.headers.push_back(header);
  }
  truncate(mark);
  return tail;
}

std::size_t Batch::memory_bytes() const {
  return bytes.capacity() + records.capacity() * sizeof(Record) + headers.capacity() * sizeof(Header);
}

}  // namespace tailrace
