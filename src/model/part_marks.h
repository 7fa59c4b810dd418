#pragma once

namespace tailrace {

// Begins the id of a TablePart that leaves its table's records right when it goes: a partition of a table
// whose deletes are not captured anyway.
inline constexpr char expendable_part_mark = '~';

}  // namespace tailrace
