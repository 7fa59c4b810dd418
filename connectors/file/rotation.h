#pragma once

#include <string>

#include "file/disk_file.h"
#include "file/state_file.h"

// A full data file is finished: it gets its last name, and an empty one takes its place. The state says
// beforehand that this is under way, so that after a crash it is completed, and never done twice.
namespace tailrace::file {

// The name of the file that was finished last: shop.20250102T030405678Z-000000009.jsonl for shop.jsonl. The
// count shows a missing file, and the time keeps names apart when a pipeline starts again with no state.
std::string finished_path(const std::string& data_path, const FinishedFiles& finished);

// Counts one more file, whose move is under way.
FinishedFiles with_one_more(const FinishedFiles& finished);

// Does what is left of a move that `committed` has under way, and stores its end. `data` is locked, and is
// the new, empty file afterwards.
void complete_rotation(DiskFile& data, Committed& committed);

// Whether a writer holds the file that is about to take the data file's place.
bool is_being_rotated(const std::string& data_path);

}  // namespace tailrace::file
