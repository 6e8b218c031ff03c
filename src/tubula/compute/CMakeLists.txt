tubula_sources(tubula context.cpp memory.cpp parallel.cpp cuda_device.cu)
tubula_public_headers(context.hpp)
