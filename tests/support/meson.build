# The references spend their time here, so this alone is optimised.
test_support = static_library(
  'test-support',
  'array.cpp',
  'elementwise.cpp',
  'expected.cpp',
  'probe.cpp',
  'random.cpp',
  'targets.cpp',
  'workspace.cpp',
  include_directories: test_includes,
  cpp_args: simd_args,
  dependencies: [tenon_dep, hwy_dep],
  override_options: own_options + ['optimization=1'],
)
