# One Catch2 program. Each folder lists its own files; pytest runs it and the Python tests.
test_sources = []
test_includes = [private_includes, include_directories('.')]
foreach folder : ['support', 'probes', 'capabilities', 'kernels', 'ops']
  subdir(folder)
endforeach
kernel_test_sources = test_sources
foreach folder : ['core', 'io', 'onnx', 'mpi', 'host']
  subdir(folder)
endforeach

test_options = {
  'include_directories': test_includes,
  'link_with': test_support,
  'cpp_pch': 'precompiled/catch.hpp',
  'cpp_args': simd_args,
  'override_options': own_options + ['optimization=0'],
}
# The other tests need every kernel.
if is_cut
  test_program = executable('tenon-tests', table_test_sources, dependencies: [tenon_dep, hwy_dep, catch2_dep], kwargs: test_options)
  test('table', test_program, timeout: 1800)
  subdir_done()
endif

test_program = executable(
  'tenon-tests',
  test_sources,
  dependencies: [tenon_onnx_dep, hwy_dep, catch2_dep],
  kwargs: test_options,
)
test('tenon', test_program, timeout: 1800)

if builds_program
  executable(
    'tenon-simulated',
    cli_main_source + cli_twin_source + simulated_selection,
    include_directories: private_includes,
    link_with: cli_lib,
    kwargs: cli_options,
  )
endif

# For tools/dev arm.
if meson.is_cross_build()
  executable(
    'tenon-kernel-tests',
    kernel_test_sources,
    dependencies: [tenon_dep, hwy_dep, catch2_dep],
    kwargs: test_options,
  )
endif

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

subdir('fuzz')
subdir('interop')
