tailrace_library(postgres USES base model config transform pipeline LINKS PkgConfig::libpq)
