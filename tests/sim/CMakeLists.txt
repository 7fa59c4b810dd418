find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp models/*.cpp world/*.cpp search/*.cpp)
add_library(simulator STATIC ${sources})
target_include_directories(simulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(simulator PRIVATE TAILRACE_FAILPOINTS)
target_link_libraries(simulator PUBLIC tailrace_pipeline)
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(simulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
  # A program that links the simulator gets the pipeline with its failpoints: see tests/chaos.
  target_sources(simulator INTERFACE $<TARGET_OBJECTS:failpoint_objects>)
  add_dependencies(simulator failpoint_objects)
endif()

add_executable(tailrace-sim main.cpp)
target_link_libraries(tailrace-sim PRIVATE simulator CLI11::CLI11)
target_compile_options(tailrace-sim PRIVATE -O0)
set_target_properties(tailrace-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_test(NAME sim.search COMMAND tailrace-sim --seconds 25)
set_tests_properties(sim.search PROPERTIES LABELS sim TIMEOUT 300 COST 80)
add_test(NAME sim.search.long COMMAND tailrace-sim --faults 100000)
set_tests_properties(sim.search.long PROPERTIES LABELS long TIMEOUT 3600 COST 90)

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.cpp)
add_executable(scenarios_test ${scenarios})
# One unoptimised unit: GoogleTest's headers dominate the build otherwise.
set_target_properties(scenarios_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(scenarios_test PRIVATE -O0)
target_link_libraries(scenarios_test PRIVATE simulator GTest::gmock GTest::gtest_main)
gtest_discover_tests(scenarios_test TEST_PREFIX sim. DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 120)

add_test(NAME sim.mutants.fit COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -p no:cacheprovider test_mutants.py
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(sim.mutants.fit PROPERTIES LABELS sim TIMEOUT 120)
