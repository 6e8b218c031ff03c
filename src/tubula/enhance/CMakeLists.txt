tubula_sources(tubula scale_space.cpp vesselness.cpp vesselness_cpu.cpp vesselness_cuda.cu)
tubula_public_headers(vesselness.hpp)
