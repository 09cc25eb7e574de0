cli_sources = files(
  'bench.cpp',
  'caps.cpp',
  'check.cpp',
  'compare.cpp',
  'inputs.cpp',
  'main.cpp',
  'onnx_caps.cpp',
  'run.cpp',
  'text.cpp',
  'verify.cpp',
)
cli_deps = [
  tenon_onnx_dep,
  dependency('CLI11', include_type: 'system'),
  json_dep,
]
