find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
target_include_directories(tubula SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
tubula_sources(tubula graph_score.cpp mask_score.cpp overlap_cpu.cpp overlap_cuda.cu segment_index.cpp)
tubula_public_headers(score.hpp)
