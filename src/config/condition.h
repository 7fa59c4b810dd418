#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Conditions over the columns of one row, in a small part of SQL:
//
//   condition = term {OR term}
//   term      = factor {AND factor}
//   factor    = NOT factor | "(" condition ")" | operand [test]
//   test      = comparator operand | IS [NOT] NULL | [NOT] IN "(" operand {"," operand} ")"
//             | [NOT] BETWEEN operand AND operand | [NOT] LIKE operand
//   operand   = name | "name" | `name` | 'text' | number | TRUE | FALSE | NULL
namespace tailrace {

// For any message that refuses a condition.
inline constexpr const char* condition_fix =
    "use columns that are sent unmasked, literals, comparisons, IN, BETWEEN, LIKE, IS NULL, AND, OR, NOT and "
    "brackets";

inline constexpr std::size_t condition_bytes_max = 16'384;
inline constexpr int condition_depth_max = 32;  // Of brackets and NOTs inside each other.

struct Operand {
  enum class Kind : std::uint8_t { column, quoted_column, text, number, boolean, null };

  Kind kind = Kind::null;
  std::string text;       // Without its quotes. A boolean's is TRUE or FALSE, and a null's NULL.
  std::size_t place = 0;  // The character of the condition at which it begins, counted from 1.

  bool is_column() const { return kind == Kind::column || kind == Kind::quoted_column; }
  // Which of these names a column stands for. Without quotes its case does not count, if only one fits.
  std::optional<std::size_t> find_in(std::span<const std::string> names) const;
  // For a message. A name in quotes is not repeated: it may be a value in the wrong kind of quotes.
  std::string_view shown_name() const;
};

struct Condition {
  enum class Kind : std::uint8_t {
    // Over `parts`:
    any,
    all,
    negation,
    // Over `operands`, of which the first is the one that is tested:
    is_true,
    is_null,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
    like,
    between,
    in,
  };

  Kind kind = Kind::is_true;
  std::vector<Condition> parts;
  std::vector<Operand> operands;
};

// Its message gives the place, and repeats no literal of the condition.
class BadCondition : public std::runtime_error {
 public:
  BadCondition(std::size_t place, std::string_view reason);

  std::size_t place() const { return place_; }

 private:
  std::size_t place_;
};

// Throws BadCondition.
Condition parse_condition(std::string_view text);

}  // namespace tailrace
