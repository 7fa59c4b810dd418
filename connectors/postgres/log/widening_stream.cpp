#include "postgres/log/widening_stream.h"

#include <string_view>
#include <utility>
#include <variant>

#include "connector/transient_outage.h"
#include "postgres/client/errors.h"

namespace tailrace::postgres {

WideningStream::WideningStream(Open open, std::string first, Lsn from, std::string second, Lsn second_from)
    : open_(std::move(open)),
      first_(std::move(first)),
      second_(std::move(second)),
      second_from_(second_from),
      has_second_(from >= second_from),
      stream_(has_second_ ? open_({first_, second_}, from) : open_({first_}, from)) {}

std::optional<pgoutput::Frame> WideningStream::next(Milliseconds nap_time, Milliseconds wait) {
  const std::optional<pgoutput::Frame> frame = receive(nap_time, wait);
  if (has_second_ || !frame || !is_past_start_of_second(*frame)) return frame;
  replace_stream(nullptr);  // The slot has room for one reader.
  replace_stream(open_({first_, second_}, second_from_));
  has_second_ = true;
  return std::nullopt;
}

void WideningStream::confirm(Lsn flushed) {
  if (stream_) stream_->confirm(flushed);
}

void WideningStream::keep_alive() {
  if (stream_) stream_->keep_alive();
}

void WideningStream::wake() {
  const Lock lock(mutex_);
  if (stream_) stream_->wake();
}

void WideningStream::replace_stream(std::unique_ptr<FrameStream> stream) {
  {
    const Lock lock(mutex_);
    stream_.swap(stream);
  }
  stream.reset();  // Closing waits for the server, so it is outside the lock.
}

std::optional<pgoutput::Frame> WideningStream::receive(Milliseconds nap_time, Milliseconds wait) {
  try {
    return stream_->next(nap_time, wait);
  } catch (const ServerError& error) {
    // The loss of the second publication leaves no gap for the other tables. The next attempt goes on without
    // it, or makes it again.
    constexpr std::string_view undefined_object = "42704";
    if (error.code() != undefined_object || std::string_view(error.what()).find(second_) == std::string::npos)
      throw;
    throw TransientOutage("publication " + second_ + " was dropped");
  }
}

bool WideningStream::is_past_start_of_second(const pgoutput::Frame& frame) {
  if (frame.is_keepalive) return !in_transaction_ && frame.lsn >= second_from_;
  const pgoutput::Message message = parser_.parse(frame.message);
  if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) {
    in_transaction_ = true;
    return begin->commit_lsn >= second_from_;
  }
  if (std::holds_alternative<pgoutput::Commit>(message)) in_transaction_ = false;
  const auto* emitted = std::get_if<pgoutput::Emitted>(&message);
  return emitted != nullptr && !in_transaction_ && emitted->end_lsn > second_from_;
}

}  // namespace tailrace::postgres
