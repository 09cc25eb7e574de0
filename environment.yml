# The toolchain and dependencies of the library and its tests. tools/dev creates it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14
  - clangxx=22
  - clang-tools=22
  - meson=1.12
  - ninja=1.13
  - ccache=4
  - pkg-config=0.29
  - cmake=4
  # Libraries
  - libhwy=1.4
  - blis=2.0
  - liblapack=3.11
  - libblas=*=*blis
  - libzip=1.12
  - dlpack=1.3
  # Later builds need a newer libstdc++ than systems with glibc 2.28 have, which the wheels
  # support, and then 40 libraries of Abseil.
  - re2=2022.02.01
  - mpich=5.0
  - fmt=12
  - nlohmann_json=3.12
  - cli11=2
  - catch2=3
  # The Python package and its wheel
  - python=3.11
  - nanobind=2.12
  - meson-python=0.20
  - pip=26
  - auditwheel=6
  - patchelf=0.19
  - wheel
  # What tensors are tried with
  - eigen=5
  - mdspan=0.6
  - gdb
  - scipy=1
  - scikit-learn=1.9
  - einops=0.8
  - opt_einsum=3
  # Tests of the program, the official ONNX cases, and Python linters
  - numpy=2.4
  - ml_dtypes=0.5
  - safetensors=0.8
  - pytest=9
  - pytest-xdist=3
  - ruff=0.16
  - mypy=2.3
  - pip:
      # The makers' own build: it is newer than conda-forge's.
      - onnx==1.24.0
