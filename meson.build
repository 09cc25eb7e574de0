project(
  'tenon',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: [
    'buildtype=release',
    'cpp_std=c++20',
    'default_library=static',
    'pkgconfig.relocatable=true',
    'warning_level=2',
    'werror=false',
  ],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')
is_top_level = not meson.is_subproject()
is_sanitized = get_option('b_sanitize') != 'none'
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

# A parent's cpp_std overrides the default above, and an exported -std flag would override the
# parent's, so each of our targets sets the standard for itself.
own_options = ['cpp_std=c++20', 'b_ndebug=if-release']

# A run spends its time in the tensor library, so more optimisation would only make the other
# libraries larger, or slower to build.
optimization = get_option('optimization')
# Whoever picks operators is after a small program.
outer_level = get_option('operators') == [] ? '2' : 's'
outer_options = own_options + ['optimization=' + {'3': outer_level, 'g': '0'}.get(optimization, optimization)]

# Both folders hold only tenon/..., so nothing in a parent can shadow them or be shadowed.
public_includes = include_directories('include', 'capabilities')
private_includes = include_directories('src')

builds_program = get_option('program').disable_auto_if(not is_top_level).allowed()
builds_tests = get_option('tests').disable_auto_if(not is_top_level).allowed()
builds_python = get_option('python')
is_cut = get_option('dtypes') + get_option('families') + get_option('operators') != []

subdir('packaging/dependencies')
subdir('src')
if is_top_level
  subdir('packaging')
endif
if builds_program or builds_python
  subdir('tools/cli')
endif
if builds_python
  subdir('python')
endif

# Programs are declared here so that they land at the top of the build folder.
if builds_program
  to_libraries = fs.relative_to(
    get_option('prefix') / get_option('libdir'),
    get_option('prefix') / get_option('bindir'),
  )
  program_options = cli_options + {
    'link_with': cli_lib,
    'install': true,
    'install_rpath': '$ORIGIN' / to_libraries,
  }
  # Loading MPI takes time and memory, so tenon hands folders of parts to a twin that links it.
  twins = []
  if mpi_dep.found()
    twins += executable(
      'tenon-mpi',
      cli_main_source + cli_parts_source,
      kwargs: program_options + {'dependencies': cli_deps + [tenon_mpi_dep, threads_dep]},
    )
  endif
  executable('tenon', cli_main_source + cli_twin_source, link_depends: twins, kwargs: program_options)

  examples = {
    'classify-digit': ['digits/classify.cpp', tenon_onnx_dep],
    'clean-sensor': ['sensor/clean.cpp', tenon_dep],
    'extend': ['extend/extend.cpp', tenon_onnx_dep],
    'generate-tokens': ['generate/generate.cpp', tenon_onnx_dep],
    'kmeans': ['kmeans/kmeans.cpp', tenon_dep],
    'search-embeddings': ['search/search.cpp', tenon_dep],
  }
  if mpi_dep.found()
    examples += {'serve-parts': ['parts/serve.cpp', tenon_mpi_dep]}
  endif
  foreach name, example : examples
    executable(name, 'examples' / example[0], dependencies: example[1], override_options: own_options)
  endforeach

  executable(
    'tenon-peak',
    'tools/bench/peak.cpp',
    cpp_args: simd_args,
    dependencies: [hwy_dep, threads_dep],
    override_options: own_options + ['optimization=3'],
    build_by_default: false,
  )
  executable(
    'tenon-schedule',
    'tools/bench/schedule.cpp',
    include_directories: private_includes,
    dependencies: tenon_onnx_dep,
    override_options: own_options,
    build_by_default: false,
  )
  executable(
    'tenon-calls',
    'tools/bench/calls.cpp',
    dependencies: tenon_dep,
    override_options: own_options,
    build_by_default: false,
  )
  shared_module(
    'tenon-ops',
    'tools/bench/ops/everyday.cpp',
    'tools/bench/ops/library.cpp',
    'tools/bench/programs/formulas.cpp',
    'tools/bench/programs/programs.cpp',
    dependencies: tenon_dep,
    override_options: own_options,
    build_by_default: false,
  )
  eigen_dep = dependency('eigen3', required: false, include_type: 'system')
  if eigen_dep.found()
    shared_module(
      'eigen-formulas',
      'tools/bench/programs/eigen.cpp',
      dependencies: eigen_dep,
      cpp_args: ['-march=native', '-ffp-contract=fast'],
      override_options: own_options + ['optimization=3'],
      build_by_default: false,
    )
  endif
endif
if builds_tests
  subdir('tests')
endif
subdir('packaging/summary')
