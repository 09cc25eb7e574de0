# One Catch2 program. Each folder lists its own files; pytest runs it and the Python tests.
test_sources = []
catch2_dep = dependency('catch2-with-main', include_type: 'system')
test_includes = [private_includes, include_directories('.')]
foreach folder : ['support', 'probes', 'capabilities', 'core', 'kernels', 'ops', 'io', 'onnx', 'mpi', 'host']
  subdir(folder)
endforeach

test_program = executable(
  'tenon-tests',
  test_sources,
  include_directories: test_includes,
  link_with: test_support,
  cpp_pch: is_sanitized ? 'precompiled/sanitized.hpp' : 'precompiled/catch.hpp',
  cpp_args: simd_args,
  dependencies: [tenon_onnx_dep, hwy_dep, catch2_dep],
  override_options: own_options + ['optimization=0'],
)
test('tenon', test_program, timeout: 1800)

# These replace malloc, so they have a program to themselves.
real_time_program = executable(
  'tenon-real-time-tests',
  real_time_sources,
  include_directories: test_includes,
  cpp_args: is_sanitized ? ['-DTENON_SANITIZED'] : [],
  dependencies: [tenon_onnx_dep, catch2_dep, dependency('dl')],
  override_options: own_options + ['optimization=0'],
)
test('real time', real_time_program)

# These replace operator new, which the runtime of TSan does not allow.
if 'thread' not in get_option('b_sanitize')
  heap_program = executable(
    'tenon-heap-tests',
    heap_sources,
    include_directories: test_includes,
    link_args: '-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=free,--wrap=mmap64,--wrap=munmap',
    dependencies: [tenon_onnx_dep, catch2_dep],
    override_options: own_options + ['optimization=0'],
  )
  test('heap', heap_program, timeout: 600)
endif

subdir('differential')
subdir('fuzz')
