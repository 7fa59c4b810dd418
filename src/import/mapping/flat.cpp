#include <fmt/core.h>

#include "import/mapping/draft.h"

// Maps Debezium's ExtractNewRecordState transform to the flat format.
namespace tailrace::importing {
namespace {

// Before delete.tombstone.handling.mode, one property dealt with the delete and one with its tombstone.
std::string take_old_deletes(const Draft& draft, const PropertyReader& transform) {
  const bool passes_tombstones = !transform.flag("drop.tombstones", true) && draft.tombstones;
  std::string mode = transform.choice("delete.handling.mode", "drop",
                                      {{"drop", "drop"}, {"none", "tombstone"}, {"rewrite", "rewrite"}});
  if (!draft.is_release_1)
    draft.note("delete.handling.mode and drop.tombstones are followed, though Debezium 3.7 ignores them");
  if (!passes_tombstones) return mode;
  if (mode == "tombstone")
    draft.note("a delete gives one tombstone, where Debezium gives a null value and a tombstone");
  return mode == "rewrite" ? "rewrite-with-tombstone" : "tombstone";
}

std::string take_deletes(const Draft& draft, const PropertyReader& transform) {
  const std::string name = "delete.tombstone.handling.mode";
  const bool is_old =
      draft.is_release_1 || transform.has("drop.tombstones") || transform.has("delete.handling.mode");
  if (is_old && !transform.has(name)) return take_old_deletes(draft, transform);
  transform.drop({"drop.tombstones", "delete.handling.mode"});
  if (!transform.has(name))
    draft.note("a delete becomes a tombstone; Debezium 2 drops it unless told otherwise");
  return transform.choice(
      name, "tombstone",
      {{"tombstone", "tombstone"},
       {"delete-to-tombstone", "tombstone"},
       {"drop", "drop"},
       {"rewrite", "rewrite"},
       {"rewrite-with-tombstone", draft.tombstones ? "rewrite-with-tombstone" : "rewrite"}});
}

bool is_listed(std::string_view list, const std::string& word) {
  return std::ranges::count(split_list(list, ' '), word) > 0;
}

// The field's full path in the envelope, or empty if there is no such field.
std::string path_of(const Draft& draft, const std::string& field) {
  if (is_listed("op ts_ms ts_us ts_ns", field)) return field;
  const std::size_t dot = field.find('.');
  const std::string last = field.substr(dot + 1);
  const bool is_source =
      is_listed("version connector name ts_ms ts_us ts_ns snapshot db sequence table", last) ||
      is_listed(draft.is_postgres() ? "schema txId lsn xmin origin origin_lsn"
                                    : "server_id gtid file pos row thread query",
                last);
  if (!is_source && !is_listed("id total_order data_collection_order", last)) return {};
  const std::string path = (is_source ? "source." : "transaction.") + last;
  return dot == std::string::npos || path == field ? path : "";
}

void map_metadata(const Draft& draft, const PropertyReader& transform, const std::string& name,
                  Yaml& entries) {
  // An empty prefix means no prefix, while an absent one means "__".
  const bool has_prefix = std::ranges::count(transform.names(), name + ".prefix") > 0;
  const std::string prefix = transform.take(name + ".prefix", has_prefix ? "" : "__");
  for (const std::string& entry : split_list(transform.take(name, ""))) {
    const std::size_t colon = entry.find(':');
    const std::string path = path_of(draft, entry.substr(0, colon));
    std::string label = entry.substr(colon + 1);
    if (colon == std::string::npos) std::ranges::replace(label, '.', '_');
    if (path.empty() || label.empty()) {
      transform.refuse(name, fmt::format("has {}, which is no field of the envelope", entry), "remove it");
    } else {
      entries[prefix + label].set(path);
    }
  }
}

}  // namespace

void map_flat(Draft& draft, const PropertyReader& transform) {
  draft.is_flat = true;
  draft.yaml["format"]["type"].set("flat");
  Yaml& flat = draft.yaml["format"]["flat"];
  flat["deletes"].set(take_deletes(draft, transform));
  map_metadata(draft, transform, "add.fields", flat["fields"]);
  map_metadata(draft, transform, "add.headers", flat["headers"]);
  for (const char* name : {"route.by.field", "drop.fields.header.name"}) {
    if (transform.take_raw(name))
      transform.refuse(name, "treats each record by its content", "tailrace does that only for an outbox");
  }
  transform.drop({"replace.null.with.default", "drop.fields.from.key", "drop.fields.keep.schema.compatible"});
}

}  // namespace tailrace::importing
