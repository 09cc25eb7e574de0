# llama.cpp, compiled for this CPU. conda-forge's build has no vector instructions.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4
  - pip
  - pip:
      - llama-cpp-python==0.3.38
