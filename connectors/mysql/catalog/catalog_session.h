#pragma once

#include <atomic>

#include "mysql/client/connection.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::mysql {

// A connection, together with the context for making row decoders, which learns character sets through that
// connection.
struct CatalogSession {
  CatalogSession(std::unique_ptr<Connection> opened, std::atomic<std::uint64_t>& zero_dates)
      : connection(std::move(opened)),
        charsets(connection->flavor(), [this](const std::string& sql) { return connection->query(sql); }),
        codec{connection->flavor(), charsets, zero_dates} {}
  CatalogSession(const CatalogSession&) = delete;
  CatalogSession& operator=(const CatalogSession&) = delete;

  std::unique_ptr<Connection> connection;
  Charsets charsets;
  CodecContext codec;
};

}  // namespace tailrace::mysql
