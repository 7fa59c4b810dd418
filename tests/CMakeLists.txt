add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(chaos)
add_subdirectory(sim)
add_subdirectory(contract)
add_subdirectory(sanitize)
add_subdirectory(fuzz)
add_subdirectory(bench)

foreach(example flink kafka-streams spark outbox jdbc-sink)
  add_test(NAME example.${example} COMMAND ${PROJECT_SOURCE_DIR}/examples/run ${example})
  set_tests_properties(example.${example} PROPERTIES
    ENVIRONMENT TAILRACE_BIN=${PROJECT_BINARY_DIR}/tailrace LABELS long TIMEOUT 1800)
endforeach()
