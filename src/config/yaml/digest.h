#pragma once

#include "config/settings.h"
#include "config/yaml/document.h"

namespace tailrace::config {

// Sets Settings::digest and Settings::secret_digest from the document that the settings were read from. The
// second also covers the files of passwords, keys and certificates that the document names.
void add_digests(const YamlNode& document, Settings& settings);

}  // namespace tailrace::config
