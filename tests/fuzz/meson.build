executable(
  'tenon-fuzz',
  'graph.cpp',
  'main.cpp',
  'mutation.cpp',
  'parsers.cpp',
  '../../src/mpi/message.cpp',
  include_directories: test_includes,
  dependencies: tenon_onnx_dep,
  link_args: '-fsanitize=fuzzer',
  override_options: own_options,
  build_by_default: get_option('fuzz'),
)
