tailrace_library(transform USES base model config LINKS OpenSSL::Crypto)
