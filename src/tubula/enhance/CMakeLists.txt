tubula_sources(tubula vesselness.cpp vesselness_cpu.cpp vesselness_cuda.cu)
tubula_public_headers(vesselness.hpp)
