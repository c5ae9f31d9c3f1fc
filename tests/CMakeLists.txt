# Each LAYER/test_NAME.c is one cmocka program, named test_NAME. All share support/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB SUPPORT CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${SUPPORT})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC $<IF:$<BOOL:${WIN32}>,reefmap_insides,reefmap_core> PkgConfig::CMOCKA)
if(WIN32)
  target_compile_options(test_support PUBLIC -O1)
endif()
target_compile_definitions(test_support PUBLIC TINY_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/nn/models")

set(PYTHON ${PROJECT_SOURCE_DIR}/.deps/python/bin/python CACHE FILEPATH "A Python with numpy, scipy and pillow")
set(REEFMAP_DATA ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Public data. Tests that need it are skipped without it.")
set(FIXTURES ${PROJECT_SOURCE_DIR}/.deps/fixtures)
set(ENVIRONMENT HF_HUB_OFFLINE=1 OPENBLAS_NUM_THREADS=1 SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} PYTHON=${PYTHON}
                FIXTURES=${FIXTURES} DATA=${REEFMAP_DATA} XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
                LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt:print_suppressions=0
                TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/races.txt)

set(TIMEOUT 900)
if(CMAKE_CROSSCOMPILING)
  set(TIMEOUT 5400) # QEMU is up to 80 times slower
elseif(REEFMAP_SANITIZE MATCHES thread)
  set(TIMEOUT 5400)
  target_sources(reefmap PRIVATE glib_locks.c)
  foreach(name g_mutex_lock g_mutex_unlock g_cond_wait g_atomic_rc_box_release_full)
    target_link_options(reefmap PRIVATE LINKER:--wrap=${name})
  endforeach()
endif()

# Tests in cli/ run the command on dives that cli/film.sh films first.
function(reefmap_test name source)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ENVIRONMENT}" TIMEOUT ${TIMEOUT}
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR})
  if(source MATCHES "^cli/")
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED dives)
  endif()
endfunction()

reefmap_test(film film ${CMAKE_CURRENT_SOURCE_DIR}/cli/film.sh)
set_tests_properties(film PROPERTIES FIXTURES_SETUP dives COST 1000)

file(GLOB_RECURSE TESTS CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
if(REEFMAP_SANITIZE)
  list(REMOVE_ITEM TESTS cli/test_app_pages.c) # it takes minutes there, and test_app asks the same server
endif()
add_custom_target(unit_tests) # with the label `unit`: those that need neither the command nor filmed dives
foreach(source ${TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  reefmap_test(${name} ${source} ${name})
  if(NOT source MATCHES "^cli/")
    add_dependencies(unit_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit)
  endif()
endforeach()

reefmap_test(detector_labels training ${CMAKE_COMMAND} -E chdir ${PROJECT_SOURCE_DIR} ${PYTHON} -m training.detector.test_labels)

# These test what is shipped, so a sanitized build has no use for them.
if(NOT REEFMAP_SANITIZE)
  set_tests_properties(test_app_pages PROPERTIES LABELS release)
  foreach(name install slurm)
    reefmap_test(${name} cli/${name} ${CMAKE_CURRENT_SOURCE_DIR}/cli/${name}.sh)
    set_tests_properties(${name} PROPERTIES LABELS release SKIP_RETURN_CODE 77)
  endforeach()
  foreach(name one_pass out_and_back boxes real_video real_stills real_turn real_labels)
    reefmap_test(accuracy_${name} cli/accuracy ${PYTHON} ${PROJECT_SOURCE_DIR}/bench/accuracy.py ${name} ${FIXTURES} ${REEFMAP_DATA})
    set_tests_properties(accuracy_${name} PROPERTIES LABELS "release;accuracy" SKIP_RETURN_CODE 77)
  endforeach()
endif()

# Each fuzz/fuzz_NAME.c is a libFuzzer program (docs/methods/building.md).
if(REEFMAP_SANITIZE MATCHES fuzzer-no-link)
  file(GLOB FUZZERS CONFIGURE_DEPENDS fuzz/fuzz_*.c)
  foreach(source ${FUZZERS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE reefmap_core -fsanitize=fuzzer)
    target_link_directories(${name} PRIVATE ${ONNXRUNTIME_FOLDER}) # so that libFuzzer too takes the libstdc++ there
  endforeach()
endif()
