# One Catch2 program. Each folder lists its own files; pytest runs it and the Python tests.
test_sources = []
test_includes = [private_includes, include_directories('.')]
foreach folder : ['support', 'probes', 'capabilities', 'core', 'kernels', 'ops', 'io', 'onnx']
  subdir(folder)
endforeach

test_program = executable(
  'tenon-tests',
  test_sources,
  include_directories: test_includes,
  link_with: test_support,
  cpp_args: simd_args,
  dependencies: [tenon_onnx_dep, hwy_dep, dependency('catch2-with-main', include_type: 'system')],
  override_options: own_options + ['optimization=0'],
)
test('tenon', test_program, timeout: 1800)

subdir('differential')
