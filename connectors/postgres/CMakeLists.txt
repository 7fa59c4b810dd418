tailrace_library(postgres RECURSE USES base model config state connector transform LINKS PkgConfig::libpq)
