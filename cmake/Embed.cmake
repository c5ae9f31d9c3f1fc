# reefmap_embed(TARGET NAME FILE...) puts the files, one after another, into the target's read-only data.
# C code reaches them with RM_EMBEDDED(NAME) from base/embedded.h. The assembler copies the bytes, so large
# files cost no compile time.
function(reefmap_embed target name)
  set(files "")
  set(includes "")
  foreach(file ${ARGN})
    get_filename_component(file ${file} ABSOLUTE)
    list(APPEND files ${file})
    string(APPEND includes "        \".incbin \\\"${file}\\\"\\n\"\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n.balign 64\n"
        ".global rm_embedded_@name@, rm_embedded_@name@_end\n"
        ".hidden rm_embedded_@name@, rm_embedded_@name@_end\n"
        "rm_embedded_@name@:\n"
@includes@        "rm_embedded_@name@_end:\n.byte 0\n.popsection\n");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  target_sources(${target} PRIVATE ${source})
endfunction()
