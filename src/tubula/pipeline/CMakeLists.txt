tubula_sources(tubula analyze.cpp results.cpp settings.cpp trace.cpp)
tubula_public_headers(analyze.hpp trace.hpp)
