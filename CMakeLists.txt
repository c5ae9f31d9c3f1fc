cmake_minimum_required(VERSION 3.22)
project(reefmap VERSION 0.5.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(REEFMAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi -fno-math-errno -fno-trapping-math -ffp-contract=fast)
if(CMAKE_C_COMPILER_ID MATCHES Clang AND CMAKE_C_COMPILER_VERSION VERSION_LESS 17)
  add_compile_options(-Wno-unused-variable) # it takes a variable that only its clean-up uses for unused
endif()
include(cmake/Vectors.cmake)
if(WIN32)
  include(cmake/Windows.cmake)
endif()
if(REEFMAP_SANITIZE)
  add_compile_options(-O2 -fsanitize=${REEFMAP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${REEFMAP_SANITIZE})
endif()
if(REEFMAP_SANITIZE MATCHES fuzzer)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps/onnxruntime ${PROJECT_SOURCE_DIR}/.deps/apriltag) # from scripts/setup
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  apriltag
  geos>=3.10
  gio-2.0
  glib-2.0
  jansson
  libavcodec
  libavformat
  libavutil
  libcurl>=7.87
  libdeflate
  libexif
  libheif>=1.14
  libmicrohttpd
  libpng
  libswscale
  libtiff-4>=4.5
  libturbojpeg
  qhull_r
)
find_path(AMD_INCLUDE amd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(AMD_LIBRARY amd REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# Tests link the library's insides, which the installed library hides.
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX /builtin_model.c$) # a library of its own
if(WIN32)
  list(FILTER SOURCES EXCLUDE REGEX _posix.c$)
else()
  list(FILTER SOURCES EXCLUDE REGEX _windows.c$)
endif()
set(SYSTEM_SOURCES ${SOURCES})
list(FILTER SYSTEM_SOURCES INCLUDE REGEX /src/system/[^/]*$)
list(FILTER SOURCES EXCLUDE REGEX /src/system/console_) # the command's
add_library(reefmap_core STATIC ${SOURCES})
target_include_directories(reefmap_core PUBLIC include src)
target_include_directories(reefmap_core SYSTEM PRIVATE ${AMD_INCLUDE})
target_compile_definitions(reefmap_core PUBLIC REEFMAP_VERSION="${PROJECT_VERSION}")

include(cmake/Embed.cmake)
include(cmake/BuildId.cmake)
include(cmake/Networks.cmake) # linked first, so that the newer libstdc++ beside ONNX Runtime is the one loaded
include(cmake/Exports.cmake)
target_link_libraries(reefmap_core PUBLIC PkgConfig::LIBRARIES ${AMD_LIBRARY} ${CSV_LIBRARY} Threads::Threads m)

add_library(reefmap SHARED $<TARGET_OBJECTS:reefmap_core>)
target_include_directories(reefmap PUBLIC include)
target_link_libraries(reefmap PRIVATE reefmap_core)
set_target_properties(reefmap PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The command can call only what the public header declares, and its own copy of src/system.
pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET gio-2.0 popt)
file(GLOB COMMAND_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(command ${COMMAND_SOURCES} ${SYSTEM_SOURCES})
target_include_directories(command PRIVATE src)
target_link_libraries(command PRIVATE reefmap PkgConfig::COMMAND_LIBRARIES m)
set_target_properties(command PROPERTIES OUTPUT_NAME reefmap)

add_executable(example examples/map.c)
target_link_libraries(example PRIVATE reefmap)

add_executable(serial EXCLUDE_FROM_ALL bench/serial.c)
target_link_libraries(serial PRIVATE reefmap_core)

if(WIN32)
  reefmap_finish_for_windows()
else()
  include(cmake/Install.cmake)
endif()

enable_testing()
option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

# Untracked experiments of your own.
include(build/local.cmake OPTIONAL)
