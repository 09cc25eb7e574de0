# The peers, and the tools that export and train models. The library and its tests need none of it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4
  - onnx=1.22
  - pytorch-cpu=2.13
  - timm=1.0
  - torchvision=0.28
  - huggingface_hub=1
  - tokenizers=0.23
  - scikit-learn=1.9
  - pillow=12
  - matplotlib-base=3.11
  - pytest=9
  - pip
  - pip:
      - gguf==0.19.0
      # The makers' own build: it is newer than conda-forge's.
      - onnxruntime==1.32.0
      - onnxruntime-genai==0.18.0
      - onnxscript==0.7.2
      - openvino==2026.5.1
      - silero-vad==6.3
      - skl2onnx==1.20.0
      - tl2cgen==1.0.0
      # Later releases need huggingface_hub 2.
      - transformers==5.24.1
