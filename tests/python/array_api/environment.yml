# What data-apis/array-api-tests needs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4
  - ml_dtypes=0.5
  - hypothesis=6
  - ndindex=1
  - pytest=9
  - pytest-json-report=1
  - pytest-xdist=3
