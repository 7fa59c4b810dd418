#include "file/state_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "file/disk_file.h"
#include "state/state_codec.h"
#include "state/stored_json.h"

namespace tailrace::file {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t state_file_version = 1;
constexpr std::uint64_t state_file_bytes_max = 256UL * 1024 * 1024;

Failure damaged(std::string_view why) {
  return Failure(fmt::format("the state file is damaged: {}", why),
                 "restore it, or remove the pipeline's slot, state file and data file to start again");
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

void StateFile::stage(std::uint64_t length_bytes, std::string_view checkpoint,
                      std::string_view tables) const {
  const DiskFile file = DiskFile::open(staged_path(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  file.write(0, fmt::format("{{\"version\":{},\"length_bytes\":{},\"checkpoint\":{},\"tables\":{}}}\n",
                            state_file_version, length_bytes, checkpoint, tables));
  file.sync();
}

void StateFile::stage(const Committed& committed) const {
  const std::optional<State>& state = committed.state;
  stage(committed.length_bytes, state ? encode_checkpoint(state->checkpoint) : "null",
        state ? encode_tables(*state) : "null");
}

void StateFile::publish() const {
  if (std::rename(staged_path().c_str(), path_.c_str()) != 0) throw_disk_error("replace", path_, errno);
  sync_folder_of(path_);
}

void StateFile::remove() const {
  bool removed = false;
  for (const std::string& path : {staged_path(), path_}) {
    if (::unlink(path.c_str()) == 0) {
      removed = true;
    } else if (errno != ENOENT) {
      throw_disk_error("remove", path, errno);
    }
  }
  if (removed) sync_folder_of(path_);
}

}  // namespace tailrace::file
