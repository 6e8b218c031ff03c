tubula_sources(tubula geometry.cpp graph.cpp host_memory.cpp image.cpp version.cpp)
tubula_public_headers(error.hpp geometry.hpp graph.hpp image.hpp vector.hpp version.hpp)
