# Defines the target `rdkafka`: the system's librdkafka if it is new enough, or else the static library that
# scripts/setup puts into its cache. That one is linked against the system's OpenSSL, SASL and compressors, so the
# process holds one copy of each, and trusts the system's certificates.
set(rdkafka_version_min 2.6.1)  # scripts/setup has the same number.

pkg_check_modules(system_rdkafka QUIET IMPORTED_TARGET rdkafka>=${rdkafka_version_min})
if(system_rdkafka_FOUND)
  add_library(rdkafka INTERFACE)
  target_link_libraries(rdkafka INTERFACE PkgConfig::system_rdkafka)
  return()
endif()

# Root's cache is the second choice, for a user who ran scripts/setup through sudo.
execute_process(
  COMMAND bash -c "source scripts/lib/common.sh; printf '%s;%s' \"$TAILRACE_CACHE/$librdkafka\" \"$root_cache/$librdkafka\""
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE rdkafka_folders COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/lib/common.sh)
find_path(rdkafka_folder .complete PATHS ${rdkafka_folders} NO_DEFAULT_PATH NO_CACHE)
if(NOT rdkafka_folder)
  message(FATAL_ERROR "Found no librdkafka ${rdkafka_version_min} or later. Run scripts/setup, which supplies it.")
endif()

# No headers are needed of these, so their run-time packages are enough.
find_library(SASL_LIBRARY NAMES libsasl2.so.2 sasl2 REQUIRED)
find_library(LZ4_LIBRARY NAMES liblz4.so.1 lz4 REQUIRED)
find_library(CURL_LIBRARY NAMES libcurl.so.4 curl REQUIRED)
set(rdkafka_archive ${rdkafka_folder}/lib/librdkafka.a)
set(rdkafka_needs OpenSSL::SSL OpenSSL::Crypto PkgConfig::zlib PkgConfig::zstd Threads::Threads
  ${SASL_LIBRARY} ${LZ4_LIBRARY} ${CURL_LIBRARY} ${CMAKE_DL_LIBS} m)

# The archive comes from a newer assembler, which marks `push symbol@GOTPCREL` as relaxable. GNU ld 2.40 takes
# that instruction for a call and rewrites it, and the program crashes.
set(rdkafka_link_options LINKER:--no-relax)

# The archive has its own C11 threads, xxHash and cJSON under their usual names. The program must not export
# those, or they would replace the ones that other libraries call.
if(TAILRACE_SANITIZE)
  # ThreadSanitizer can pass over uninstrumented code only in a shared library: see tests/sanitize/thread.supp.
  # Its threads and locks stay visible here, so that tests/sanitize can replace them.
  file(CONFIGURE OUTPUT rdkafka.map CONTENT "{ global: rd_kafka_*; thrd_*; mtx_*; cnd_*; rwlock_*; local: *; };\n")
  file(CONFIGURE OUTPUT rdkafka.cpp CONTENT "// CMake wants a source file. All of the code is in the archive.\n")
  add_library(rdkafka SHARED ${PROJECT_BINARY_DIR}/rdkafka.cpp)
  set_target_properties(rdkafka PROPERTIES SOVERSION 1 LINK_DEPENDS ${PROJECT_BINARY_DIR}/rdkafka.map)
  target_link_options(rdkafka PRIVATE ${rdkafka_link_options} LINKER:--version-script=${PROJECT_BINARY_DIR}/rdkafka.map)
  target_link_libraries(rdkafka PRIVATE -Wl,--whole-archive ${rdkafka_archive} -Wl,--no-whole-archive ${rdkafka_needs})
else()
  add_library(rdkafka INTERFACE)
  target_link_options(rdkafka INTERFACE ${rdkafka_link_options} LINKER:--exclude-libs=librdkafka.a)
  target_link_libraries(rdkafka INTERFACE ${rdkafka_archive} ${rdkafka_needs})
endif()
target_include_directories(rdkafka SYSTEM INTERFACE ${rdkafka_folder}/include)
set(rdkafka_licenses ${rdkafka_folder}/share/doc/librdkafka/LICENSES.txt)
