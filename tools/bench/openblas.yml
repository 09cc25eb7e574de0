# NumPy and SciPy as most people have them, on OpenBLAS, and numexpr. In the
# other environment of peers, NumPy and PyTorch are on MKL.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - numpy==2.4.*
      - numexpr==2.*
      - scipy==1.*
