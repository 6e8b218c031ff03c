tubula_sources(tubula analyze.cpp chain.cpp results.cpp ridges.cpp settings.cpp trace.cpp)
tubula_public_headers(analyze.hpp ridges.hpp trace.hpp)
