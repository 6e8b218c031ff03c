# Turns a web page into a C++ function that returns its text, with its style sheets and scripts put inside it.
# This file is included for the function below, which runs it again as a script at build time.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  # Defines `std::string_view tubula::FUNCTION()`, which HEADER declares.
  function(tubula_embed_page target page header function)
    cmake_path(ABSOLUTE_PATH page)
    cmake_path(GET page PARENT_PATH folder)
    file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.css ${folder}/*.js)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
    add_custom_command(OUTPUT ${source}
                       COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DHEADER=${header} -DFUNCTION=${function}
                               -DSOURCE=${source} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
                       DEPENDS ${page} ${parts} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
                       VERBATIM)
    target_sources(${target} PRIVATE ${source})
  endfunction()

  # Defines the C symbols NAME and NAME_end, around the bytes of a file.
  function(tubula_embed_file target file name)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(MD5 ${file} digest)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata; .globl @name@, @name@_end; .hidden @name@, @name@_end\n"
        "@name@: .incbin \"@file@\"\n@name@_end: .popsection # The digest tells ccache of a new file: @digest@");
]])
    target_sources(${target} PRIVATE ${source})
  endfunction()
  return()
endif()

cmake_minimum_required(VERSION 3.22)
cmake_path(GET PAGE PARENT_PATH folder)
file(READ ${PAGE} text)

function(put_inside element reference)
  string(REGEX MATCHALL "${reference}" tags "${text}")
  foreach(tag IN LISTS tags)
    string(REGEX REPLACE "${reference}" "\\1" name "${tag}")
    file(READ ${folder}/${name} part)
    if(part MATCHES "</${element}|<!--")
      message(FATAL_ERROR "${name} holds '${CMAKE_MATCH_0}', which would break its <${element}> element")
    endif()
    string(REPLACE "${tag}" "<${element}>\n${part}</${element}>" text "${text}")
  endforeach()
  set(text "${text}" PARENT_SCOPE)
endfunction()
put_inside(style "<link rel=\"stylesheet\" href=\"([^\"]+)\">")
put_inside(script "<script src=\"([^\"]+)\"></script>")

# A string literal may be no longer than 64 kB on some compilers.
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
file(WRITE ${SOURCE} "#include \"${HEADER}\"\n
std::string_view tubula::${FUNCTION}() {
static constexpr char kText[] = {\n${bytes}};
return {kText, sizeof kText};
}\n")
