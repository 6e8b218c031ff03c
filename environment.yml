# What a build needs, without root, but for the optional OpenMesh:
#   conda env create --file environment.yml && conda activate tubula
#   cmake --preset cpu -DCMAKE_PREFIX_PATH="$CONDA_PREFIX" && cmake --build --preset cpu
name: tubula
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - cli11
  - eigen
  - fmt
  - font-ttf-dejavu-sans-mono
  - freeimage
  - freetype
  - isa-l
  - libboost-devel
  - libhwy
  - libiconv
  - libitk-devel
  - libjpeg-turbo
  - libtiff
  - lodepng
  - nanoflann
  - nlohmann_json
  - pugixml
  - tbb-devel
  - yaml-cpp
