#include "base/sha256.h"

#include <openssl/sha.h>

#include <array>

#include "base/text.h"

namespace tailrace {

std::string sha256_hex(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return to_lower_hex({digest.data(), digest.size()});
}

}  // namespace tailrace
