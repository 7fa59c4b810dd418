# -DTAILRACE_SANITIZE=address or thread makes a build for the tests alone. It needs Clang.
if(NOT TAILRACE_SANITIZE)
  return()
endif()

if(TAILRACE_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS TAILRACE_ADDRESS_SANITIZER)
elseif(TAILRACE_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "TAILRACE_SANITIZE is ${TAILRACE_SANITIZE}; set it to address or thread")
endif()
add_compile_options(${sanitizers} -fno-omit-frame-pointer)
add_link_options(${sanitizers})
add_compile_definitions(TAILRACE_FAILPOINTS)

# The quickest build that still runs well and names its lines.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
