#include "pipeline/tables/key_changes.h"

#include <algorithm>
#include <iterator>
#include "pipeline/tables/table_changes.h"

namespace tailrace {
namespace {

TableEvents take_key(const TablePtr& shape, KeyFit fit, Router& router) {
  TableEvents events;
  if (fit == KeyFit::inherited) {
    router.keys().set_owner(shape->name, shape->id);
    events.emplace_back(table_event::KeyInherited{shape->name, shape->id});
  } else if (fit == KeyFit::replaceable) {
    const bool is_first = router.keys().key_of(shape->name).value_or(TopicKeys::Key()).signature.empty();
    router.replace_key(shape);
    table_event::Facts facts = facts_of(shape, router);
    events.emplace_back(table_event::Rekeyed{shape->name, std::move(facts), is_first});
  } else if (fit != KeyFit::same) {
    router.check_key(shape);
  }
  return events;
}

}  // namespace

TableEvents follow_key(const TablePtr& shape, Router& router) {
  return take_key(shape, router.key_fit_of(shape), router);
}

TableEvents settle_key(const TablePtr& shape, Router& router, const Router::IsCompacted& is_compacted) {
  const std::optional<TopicKeys::Key> key = router.keys().key_of(shape->name);
  KeyFit fit = router.key_fit_of(shape);
  if (fit == KeyFit::missing && !router.is_left_keyless(*shape, is_compacted)) fit = KeyFit::replaceable;
  TableEvents events = take_key(shape, fit, router);
  if (key && key->may_change) events.emplace_back(table_event::RekeyEnded{shape->name});
  return events;
}

void keep_streamed_keys(TableEvents& events, Router& router) {
  TableEvents rekeys;
  for (TableEvent& event : events) {
    auto* const found = std::get_if<table_event::Found>(&event);
    if (found == nullptr) continue;
    table_event::Facts& facts = found->facts;
    const std::optional<TopicKeys::Key> streamed = router.keys().key_of(found->table);
    if (!streamed) {
      router.keys().set(found->table, {facts.key, facts.key_signature, facts.id});
    } else if (streamed->signature != facts.key_signature ||
               (streamed->owner != facts.id && !facts.key.empty())) {
      // Either may be the later one. The repair finds that out, and it is the table's first read too.
      facts.key = streamed->columns;
      facts.key_signature = streamed->signature;
      facts.hides_key = router.transformer().hides_any(found->table, facts.key);
      found->read = table_event::FirstRead::none;
      rekeys.emplace_back(table_event::RekeyAllowed{found->table});
    }
    router.topics().rekey(found->table, facts.key);
  }
  std::ranges::move(rekeys, std::back_inserter(events));
}

bool gains_key(const TablePtr& table, const TableState& stored, Router& router) {
  return stored.key.empty() && stored.key_signature.empty() && !table->key.empty() &&
         !router.key_signature_of(table).empty();
}

}  // namespace tailrace
