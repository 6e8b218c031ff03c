tubula_sources(tubula graph_score.cpp mask_score.cpp overlap_cpu.cpp overlap_cuda.cu)
tubula_public_headers(score.hpp)
