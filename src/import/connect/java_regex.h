#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/rule_settings.h"
#include "import/connect/property_reader.h"

// Translates Java's regular expressions into RE2's syntax. An expression that cannot be translated is
// reported as a problem of the property `name`, and left out of the result.
namespace tailrace::importing {

// An expression that becomes part of a longer one must lose its ^ and $.
enum class Anchors : std::uint8_t { keep, drop };

std::optional<std::string> translate_regex(const PropertyReader& reader, const std::string& name,
                                           std::string_view java, Anchors anchors = Anchors::keep);

// Takes one of Debezium's lists, in which \, is a comma within an expression.
std::vector<std::string> take_regexes(const PropertyReader& reader, const std::string& name,
                                      Anchors anchors = Anchors::keep);

// Takes a list of what is to be excluded or masked. If an expression cannot be translated, the list matches
// everything, so that a file which is run in spite of its problem leaks nothing.
std::vector<std::string> take_exclusions(const PropertyReader& reader, const std::string& name,
                                         Anchors anchors = Anchors::keep);

// `regex` is RE2's already. $1 and ${group} in `replacement` become {1} and {group}.
std::optional<Rewrite> translate_rewrite(const PropertyReader& reader, const std::string& name,
                                         const std::string& regex, std::string_view replacement);

// The parts of an expression between the | that are outside every group.
std::vector<std::string> alternatives_of(std::string_view regex);

// Turns expressions into tailrace's patterns. They ignore case, as Debezium's lists do.
std::vector<std::string> caseless_patterns(const std::vector<std::string>& regexes);

inline std::string between_slashes(const std::string& regex) {
  return '/' + regex + '/';
}

}  // namespace tailrace::importing
