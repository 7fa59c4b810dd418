#include "ops/page_files.h"

#include <map>

namespace tailrace::ops {

std::optional<PageFile> find_page_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> texts{
#include <page_files.inc>
  };
  const auto found = texts.find(name);
  if (found == texts.end()) return std::nullopt;
  if (name.ends_with(".html")) return PageFile{"text/html; charset=utf-8", found->second};
  if (name.ends_with(".css")) return PageFile{"text/css; charset=utf-8", found->second};
  return PageFile{"text/javascript; charset=utf-8", found->second};
}

}  // namespace tailrace::ops
