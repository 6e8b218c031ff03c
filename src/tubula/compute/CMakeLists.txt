tubula_sources(tubula context.cpp free_memory.cpp memory.cpp parallel.cpp progress.cpp tile_layout.cpp
                      tile_transfer.cpp tile_workers.cpp tiling.cpp cuda_device.cu)
tubula_public_headers(context.hpp)
