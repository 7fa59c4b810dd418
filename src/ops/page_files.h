#pragma once

#include <optional>
#include <string_view>

namespace tailrace::ops {

// A file of src/ops/page, which the build puts into the program.
struct PageFile {
  std::string_view content_type;
  std::string_view text;
};

std::optional<PageFile> find_page_file(std::string_view name);

}  // namespace tailrace::ops
