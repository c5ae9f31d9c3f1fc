# Each LAYER/test_NAME.c is one cmocka program, named test_NAME. All share support/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB SUPPORT CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${SUPPORT})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC reefmap_core PkgConfig::CMOCKA)

file(GLOB_RECURSE TESTS CONFIGURE_DEPENDS test_*.c)
foreach(source ${TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
