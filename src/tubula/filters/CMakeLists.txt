tubula_sources(tubula convert.cpp convert_cpu.cpp convert_cuda.cu)
