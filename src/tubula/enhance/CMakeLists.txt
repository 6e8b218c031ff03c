tubula_sources(tubula scale_space.cpp vesselness.cpp vesselness_cpu.cpp vesselness_cuda.cu)
tubula_sources(tubula ved.cpp ved_schedule.cpp ved_cpu.cpp ved_cuda.cu)
tubula_public_headers(ved.hpp vesselness.hpp)
