tailrace_library(transform USES base model config state connector LINKS OpenSSL::Crypto)
