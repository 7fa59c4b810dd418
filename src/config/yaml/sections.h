#pragma once

#include "config/settings.h"
#include "config/yaml/field.h"

// Each function reads one section of the file, and throws UsageError if it is wrong.
namespace tailrace::config {

// `settings` must already hold the name, the snapshot and the sink.
SourceSettings read_source(const Field& field, const Settings& settings);

SinkSettings read_sink(const Field& field);

TableSettings read_tables(const Field& field);
FieldRules read_field_rules(const Section& rule);

// For these two, `settings` must also hold the tables and the source.
FormatSettings read_format(const Field& field, const Settings& settings);
TopicSettings read_topics(const Field& field, const Settings& settings);

// Values that occur in several sections.
Secret read_password(const Section& section);
std::string read_regex(const Field& field);  // Without its slashes.
std::string read_topic(const Field& field, const Names& placeholders);
Rewrite read_rewrite(const std::string& regex, const Field& topic);

}  // namespace tailrace::config
