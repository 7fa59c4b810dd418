add_executable(tailrace-ceiling EXCLUDE_FROM_ALL
  ceiling/kafka.cpp ceiling/log_brokers.cpp ceiling/main.cpp ceiling/mysql.cpp ceiling/postgres.cpp)
set_target_properties(tailrace-ceiling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(tailrace-ceiling PRIVATE PkgConfig::hiredis PkgConfig::libpq PkgConfig::mariadb PkgConfig::nats rdkafka)

add_executable(tailrace-delay delay.cpp)
set_target_properties(tailrace-delay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(tailrace-delay PRIVATE Threads::Threads)

add_test(NAME bench.itself COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -p no:cacheprovider .
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(bench.itself PROPERTIES
  ENVIRONMENT TAILRACE_BIN=${PROJECT_BINARY_DIR}/tailrace LABELS integration TIMEOUT 120)
