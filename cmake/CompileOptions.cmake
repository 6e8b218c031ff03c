find_program(TUBULA_CCACHE ccache)
if(TUBULA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TUBULA_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${TUBULA_CCACHE})
endif()

# What every target of this project compiles with. Users of the installed library get none of it.
add_library(tubula_options INTERFACE)
target_compile_options(tubula_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno>
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --extended-lambda --use_fast_math -Xcompiler=-Wall,-Wextra>)
if(TUBULA_WERROR)
  target_compile_options(tubula_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror>
    $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()

# Operators do not work on the sizeless vectors of SVE and RISC-V. The SSE targets would only add build time.
target_compile_definitions(tubula_options INTERFACE
  TUBULA_HAS_CUDA=$<BOOL:${TUBULA_HAS_CUDA}>
  $<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=\(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3|HWY_SSE4\)>)

# For a program or a Python module that is not optimised. The loader would give its copies of std::string and other
# templates to every library, in place of their own fast ones.
function(tubula_hide_symbols target)
  target_link_options(${target} PRIVATE
    $<HOST_LINK:LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hide_symbols.map>)
endfunction()

option(TUBULA_SANITIZE "Stop at bad addresses and undefined behaviour" OFF)
if(TUBULA_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(tubula_options INTERFACE ${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  # These are slow to compile, and the address sanitizer catches most of what they would.
  target_compile_options(tubula_options INTERFACE
    $<$<CXX_COMPILER_ID:GNU>:-fno-sanitize=alignment,null,object-size,pointer-overflow,vptr>)
  target_link_options(tubula_options INTERFACE ${sanitizers})
endif()
