tubula_sources(tubula overview.cpp panel.cpp projection.cpp projection_cpu.cpp projection_cuda.cu)
