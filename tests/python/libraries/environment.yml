# Libraries that are built on ONNX Runtime. optimum needs an older transformers than the peers have.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4
  - pytorch-cpu=2.8
  - scikit-learn=1.9
  - pytest=9
  - pip
  - pip:
      - fastembed==0.10.1
      - kokoro-onnx==0.6.1
      - onnx==1.24.0
      - onnx-ir==1.2.0
      - onnxruntime==1.32.0
      - optimum-onnx==0.1.0
      - piper-tts==1.8.0
      # Later releases need transformers 5.
      - sentence-transformers==5.7.0
