set(sources clutter.cpp cylinders.cpp scanner.cpp shapes.cpp tree.cpp tree_growth.cpp)
tubula_sources(tubula ${sources})
tubula_public_headers(cylinders.hpp tree.hpp)
# Fused multiply-adds would make a seed's phantom depend on the processor.
set_source_files_properties(${sources} TARGET_DIRECTORY tubula PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
