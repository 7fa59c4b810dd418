#pragma once

#include <memory>
#include <string>

#include "config/format_settings.h"
#include "format/encodings/encoding.h"
#include "format/values/names.h"
#include "model/change.h"

namespace tailrace::format {

// What all of a pipeline's encoders share.
struct Context {
  std::string pipeline_name;
  FormatSettings settings;
  SourceInfo source;
  std::string run_id;  // A UUID.
  std::unique_ptr<Encoding> keys;
  std::unique_ptr<Encoding> values;

  // A structure schema, with `name` adjusted as format.schema_names says.
  Schema structure(const std::string& name, int version, std::vector<Schema> fields) const {
    return format::structure(schema_name(name, settings.schema_names), version, std::move(fields));
  }
};

}  // namespace tailrace::format
