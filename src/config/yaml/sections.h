#pragma once

#include "config/yaml/field.h"
#include "config/settings.h"

// The readers of the larger sections.
namespace tailrace::config {

// `settings` holds the name, the snapshot and the sink already.
SourceSettings read_source(const Field& field, const Settings& settings);

SinkSettings read_sink(const Field& field);

TableSettings read_tables(const Field& field);

// For these two `settings` holds the tables and the source too.
FormatSettings read_format(const Field& field, const Settings& settings);
TopicSettings read_topics(const Field& field, const Settings& settings);

// What several sections have.
Secret read_password(const Section& section);
std::string read_regex(const Field& field);  // Without its slashes.
std::string read_topic(const Field& field, const Names& placeholders);
Rewrite read_rewrite(const std::string& regex, const Field& topic);

}  // namespace tailrace::config
