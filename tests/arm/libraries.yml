# For the platform linux-aarch64.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libhwy=1.3
  - fmt=12
  - nlohmann_json=3.12
  - liblapack=3.11
