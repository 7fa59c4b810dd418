find_package(GTest REQUIRED)
include(GoogleTest)

# Each folder here tests the library of the same name, as the program NAME_test.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(name IN LISTS entries)
  if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  # One unoptimised unit for each program: GoogleTest's headers dominate the build otherwise.
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE TAILRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE
    tailrace_${name} nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
  if(NOT name STREQUAL "import")
    target_link_libraries(${name}_test PRIVATE tailrace_format tailrace_transform)
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX "unit.${name}." DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 60)
endforeach()
