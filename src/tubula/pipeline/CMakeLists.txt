tubula_sources(tubula analyze.cpp results.cpp settings.cpp)
tubula_public_headers(analyze.hpp)
