tubula_sources(tubula thin.cpp thin_cpu.cpp thin_cuda.cu)
tubula_sources(tubula classic_ridges.cpp classic_ridges_cpu.cpp classic_ridges_cuda.cu)
tubula_sources(tubula trace.cpp trace_derivatives.cpp trace_probe.cpp)
tubula_public_headers(classic_ridges.hpp thin.hpp)
# Without fused multiply-adds, every back end finds the same eigenvalues to the last bit.
set_source_files_properties(classic_ridges_cpu.cpp TARGET_DIRECTORY tubula PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(classic_ridges_cuda.cu TARGET_DIRECTORY tubula PROPERTIES COMPILE_OPTIONS --fmad=false)
