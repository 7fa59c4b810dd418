tailrace_library(model)
