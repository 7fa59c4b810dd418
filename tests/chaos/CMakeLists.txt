# The program with its failpoints. Only the files that have one are compiled again: the linker takes these
# objects, and so never fetches their twins from the libraries.
file(GLOB_RECURSE candidates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp ${PROJECT_SOURCE_DIR}/connectors/*.cpp)
set(sources failpoint.cpp ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
foreach(file IN LISTS candidates)
  file(STRINGS ${file} includes REGEX "^#include \"base/failpoint.h\"")
  if(includes)
    list(APPEND sources ${file})
  endif()
endforeach()

if(CMAKE_UNITY_BUILD)  # The linter's build, in which a library is one object.
  add_library(tailrace-failpoints OBJECT failpoint.cpp)
else()
  add_executable(tailrace-failpoints ${sources})
  set_target_properties(tailrace-failpoints PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
target_compile_definitions(tailrace-failpoints PRIVATE TAILRACE_FAILPOINTS)
target_link_libraries(tailrace-failpoints PRIVATE tailrace_cli CLI11::CLI11 nlohmann_json::nlohmann_json)

# chaos_test(NAME LABEL python-argument...)
function(chaos_test name label)
  add_test(NAME chaos.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -u ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(chaos.${name} PROPERTIES
    ENVIRONMENT TAILRACE_BIN=${PROJECT_BINARY_DIR}/tailrace LABELS ${label} TIMEOUT 1800 COST 90)
endfunction()

chaos_test(itself integration -m pytest -p no:cacheprovider -m "not long" .)
chaos_test(itself.long long -m pytest -p no:cacheprovider -m long .)
foreach(source postgres mysql)
  chaos_test(${source} integration main.py --source ${source} --small --per-phase 2 --seed 1 --faults 10)
  chaos_test(${source}.long long main.py --source ${source} --faults 24)
endforeach()
