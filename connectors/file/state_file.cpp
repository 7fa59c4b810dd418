#include "file/state_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "file/disk_file.h"
#include "state/state_codec.h"
#include "state/stored_json.h"

namespace tailrace::file {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t state_file_version = 2;
constexpr std::uint64_t state_file_bytes_max = 256UL * 1024 * 1024;

Failure damaged(std::string_view why) {
  return Failure(fmt::format("the state file is damaged: {}", why),
                 "restore it, or remove the pipeline's slot, state file and data file to start again");
}

FinishedFiles finished_of(const Json& object) {
  constexpr std::uint64_t year_10000_ms = 253'402'300'800'000;
  const FinishedFiles finished{.count = unsigned_at(object, "count"),
                               .last_at_ms = unsigned_at(object, "last_at_ms"),
                               .is_moving = object.at("is_moving").get<bool>()};
  if (finished.count == 0 || finished.last_at_ms >= year_10000_ms)
    throw damaged("its last finished file is not valid");
  return finished;
}

// A state with no finished file has the first version, which had none.
std::string head_of(const FinishedFiles& finished) {
  if (finished.count == 0) return R"("version":1)";
  return fmt::format(R"("version":{},"finished":{{"count":{},"last_at_ms":{},"is_moving":{}}})",
                     state_file_version, finished.count, finished.last_at_ms, finished.is_moving);
}

Committed committed_of(std::string_view text) {
  const Json document = parse_stored_json(text);
  const std::uint64_t version = unsigned_at(document, "version");
  if (version == 0) throw damaged("its version is not valid");
  if (version > state_file_version) {
    throw Failure(fmt::format("the state file has version {}, and this release reads up to version {}",
                              version, state_file_version),
                  "run the newer release of tailrace that wrote it");
  }
  Committed committed{.length_bytes = unsigned_at(document, "length_bytes")};
  if (version >= 2) committed.finished = finished_of(document.at("finished"));
  if (committed.finished.is_moving && committed.length_bytes == 0) throw damaged("it finishes an empty file");
  const Json& checkpoint = document.at("checkpoint");
  if (checkpoint.is_null()) {
    if (committed.length_bytes != 0) throw damaged("it counts committed bytes, but has no checkpoint");
    return committed;
  }
  committed.state = decode_tables(document.at("tables").dump());
  committed.state->checkpoint = decode_checkpoint(checkpoint.dump());
  return committed;
}

Committed read_committed(const DiskFile& file) {
  const std::uint64_t bytes = file.size_bytes();
  if (bytes > state_file_bytes_max)
    throw damaged("it is larger than " + describe_bytes(state_file_bytes_max));
  return decode_committed(file.read(0, bytes));
}

}  // namespace

Committed decode_committed(std::string_view text) {
  try {
    return committed_of(text);
  } catch (const Json::exception& error) {
    throw damaged(describe_damage(error));
  }
}

std::optional<Committed> StateFile::read() const {
  const std::optional<DiskFile> file = DiskFile::open_if_exists(path_, O_RDONLY);
  if (!file) return std::nullopt;
  try {
    return read_committed(*file);
  } catch (const Failure& error) {
    throw Failure(fmt::format("{}: {}", printable(path_), error.what()), error.fix());
  }
}

void StateFile::stage(std::uint64_t length_bytes, const FinishedFiles& finished, std::string_view checkpoint,
                      std::string_view tables) const {
  const DiskFile file = DiskFile::open(staged_path(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  file.write(0, fmt::format("{{{},\"length_bytes\":{},\"checkpoint\":{},\"tables\":{}}}\n", head_of(finished),
                            length_bytes, checkpoint, tables));
  file.sync();
}

void StateFile::stage(const Committed& committed) const {
  const std::optional<State>& state = committed.state;
  stage(committed.length_bytes, committed.finished, state ? encode_checkpoint(state->checkpoint) : "null",
        state ? encode_tables(*state) : "null");
}

void StateFile::publish() const {
  rename_file(staged_path(), path_);
}

void StateFile::remove() const {
  const bool had_staged = remove_file(staged_path());
  if (remove_file(path_) || had_staged) sync_folder_of(path_);
}

}  // namespace tailrace::file
