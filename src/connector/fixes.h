#pragma once

// The advice that errors of every kind of database give.
namespace tailrace {

inline constexpr const char* resync_fix =
    "run `tailrace resync FILE --yes`, which repairs the topics from the tables";
inline constexpr const char* missing_grant_fix = "run `tailrace check FILE`, which prints the missing GRANT";
inline constexpr const char* server_error_fix = "see the server's log, and run `tailrace check FILE`";
inline constexpr const char* unreachable_fix =
    "see that the server is up, and that source.host and source.port are right";
inline constexpr const char* source_tls_fix = "correct source.tls: its mode, and the files ca, cert and key";

}  // namespace tailrace
