tubula_sources(tubula thin.cpp thin_cpu.cpp thin_cuda.cu)
tubula_public_headers(thin.hpp)
