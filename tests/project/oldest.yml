# The oldest toolchain and dependencies that tenon claims to build with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=12
  - libhwy=1.2
  - blis=0.9
  - fmt=10
  - nlohmann_json=3.11
