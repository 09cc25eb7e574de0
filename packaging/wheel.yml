# What the wheel takes in place of environment.yml's. Later builds of RE2 would bring 40 libraries
# of Abseil, and need a newer libstdc++ than many systems have.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - re2=2023.03.02
