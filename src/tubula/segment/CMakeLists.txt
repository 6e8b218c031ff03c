tubula_sources(tubula paint.cpp paint_cpu.cpp paint_cuda.cu)
tubula_sources(tubula ridge_points.cpp ridge_points_cpu.cpp ridge_points_cuda.cu limits.cpp tubes.cpp)
