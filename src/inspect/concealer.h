#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "inspect/event.h"
#include "routing/router.h"

namespace tailrace::inspect {

// What stands for a hidden value, as JSON.
inline constexpr std::string_view hidden_mark = R"json("(hidden)")json";

// Takes out of one table's events what its rules hide today.
//
// A record from before those rules is exposed: a column may be in it under a former name, and a clear value
// may look like a hash. So of such a record only the fields that are sent unmasked today are shown.
class Concealer {
 public:
  // Gives the table as the catalog has it now, or null. It is only called for an exposed record.
  using ShapeFinder = std::function<TablePtr(const TableName&)>;

  // The router must have loaded `state`, and must outlive this.
  Concealer(Router& router, const State& state, const TableName& table, ShapeFinder find_shape);

  // `written_at_ms` is the record's own time.
  void conceal(Event& event, std::int64_t written_at_ms);

 private:
  enum class Verdict : std::uint8_t {
    clear,
    hidden,
    unknown,  // No rule hides the name, but the table has no such column today.
  };

  void learn_names();
  Verdict verdict_on(std::string_view quoted_name);
  bool may_show(const Field& field, bool is_exposed);
  void conceal_fields(Fields& fields, bool is_exposed);
  void conceal_key(std::string& key, bool is_exposed);
  void conceal_headers(Event& event);

  Router& router_;
  TableName table_;
  ShapeFinder find_shape_;
  std::optional<Secrecy> secrecy_;                // Nothing if the rules hide nothing of the table.
  std::optional<std::int64_t> exposed_until_ms_;  // Nothing if new records may be exposed too.
  std::optional<std::set<std::string>> names_today_;
  std::map<std::string, Verdict, std::less<>> verdicts_;
  std::set<std::string, std::less<>> constant_key_fields_;  // As JSON strings.
};

}  // namespace tailrace::inspect
