cli_sources = files(
  'bench.cpp',
  'caps.cpp',
  'check.cpp',
  'compare.cpp',
  'feed.cpp',
  'inputs.cpp',
  'main.cpp',
  'onnx_caps.cpp',
  'outputs.cpp',
  'partition.cpp',
  'run.cpp',
  'text.cpp',
  'verify.cpp',
)
# Each program has one of these.
cli_parts_source = files('parts.cpp')
cli_twin_source = files('twin.cpp')
cli_deps = [
  tenon_onnx_dep,
  dependency('CLI11', include_type: 'system'),
  json_dep,
]
