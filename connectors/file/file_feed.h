#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "connector/record_feed.h"

namespace tailrace::file {

// Reads the committed lines of the file at `path`, and of the finished files that are still beside it. It
// takes no lock. A record's offset is that of its line in its file.
std::unique_ptr<RecordFeed> open_feed(const std::string& path, std::stop_token stop);

}  // namespace tailrace::file
