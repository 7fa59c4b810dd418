find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(contract_test ${sources})
# One unoptimised unit: GoogleTest's headers dominate the build otherwise.
set_target_properties(contract_test PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(contract_test PRIVATE -O0)
target_link_libraries(contract_test PRIVATE simulator tailrace_cli GTest::gmock GTest::gtest_main)

# On its own, the program tests the models.
gtest_discover_tests(contract_test TEST_PREFIX contract. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS unit TIMEOUT 60)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
integration_test(contract.postgres integration --source postgres ${here})
integration_test(contract.mysql integration --source mysql -m "not sourceless" ${here})
foreach(source mysql-nogtid mariadb)
  integration_test(contract.${source} long --source ${source} -m "not sourceless" ${here})
endforeach()
foreach(source postgres-13 postgres-18 mysql-8.0 mysql-9)
  integration_test(contract.${source} versions --source ${source} -m "not sourceless" ${here})
endforeach()
