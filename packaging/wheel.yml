# What the wheels need beside environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The oldest glibc that they run on. With it reference counts are always atomic, which slows calls
  # on tiny tensors in a program of one thread, so other builds take a later one.
  - sysroot_linux-64=2.28
  # The oldest Python whose stable ABI nanobind can use.
  - python=3.12
  - nanobind=2.12
  - meson-python=0.20
  - pip=26
