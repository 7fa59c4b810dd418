#pragma once

#include <nlohmann/json_fwd.hpp>
#include "model/fingerprint.h"

namespace tailrace {

nlohmann::json encode_fingerprint(const Fingerprint& fingerprint);
// Damage throws nlohmann::json::exception.
Fingerprint decode_fingerprint(const nlohmann::json& json);

}  // namespace tailrace
