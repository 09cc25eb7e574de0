# The oldest Python whose stable ABI nanobind can use. The compiler is that of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - nanobind=2.12
  - meson-python=0.20
  - pip=26
