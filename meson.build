project(
  'tenon',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: [
    'buildtype=release',
    'cpp_std=c++20',
    'default_library=static',
    'warning_level=2',
    'werror=false',
  ],
)

cpp = meson.get_compiler('cpp')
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
outer_options = own_options + ['optimization=' + {'3': '2', 'g': '0'}.get(optimization, optimization)]

# Both folders hold only tenon/..., so nothing in a parent can shadow them or be shadowed.
public_includes = include_directories('include', 'capabilities')
private_includes = include_directories('src')

fmt_dep = dependency('fmt', version: '>=10', include_type: 'system')
hwy_dep = dependency('libhwy', version: '>=1.2', include_type: 'system')
hwy_sort_dep = dependency('libhwy-contrib', version: '>=1.2', include_type: 'system')
threads_dep = dependency('threads')
blis_dep = dependency('blis', version: '>=0.9', include_type: 'system', required: false)
if not blis_dep.found()
  # Debian's BLIS has no pkg-config file.
  blis_dep = cpp.find_library('blis', has_headers: ['blis.h'])
endif

json_dep = dependency('nlohmann_json', version: '>=3.9', include_type: 'system')

# conda-forge's LAPACK has no pkg-config file.
lapack_dep = cpp.find_library('lapack', required: get_option('lapack'))
zip_dep = dependency('libzip', version: '>=1.4', include_type: 'system', required: get_option('zip'))
re2_dep = dependency('re2', include_type: 'system', required: get_option('re2'))
mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
has_dlpack = cpp.has_header_symbol(
  'dlpack/dlpack.h',
  'kDLFloat4_e2m1fn',
  required: get_option('dlpack'),
)
# The table is a header, so its users must be told what the library lacks.
public_args = lapack_dep.found() ? [] : ['-DTENON_WITHOUT_LAPACK']
private_args = zip_dep.found() ? [] : ['-DTENON_WITHOUT_ZIP']
private_args += has_dlpack ? [] : ['-DTENON_WITHOUT_DLPACK']

subdir('src')

if get_option('program').disable_auto_if(not is_top_level).allowed()
  # Both are declared here so that they land at the top of the build folder.
  subdir('tools/cli')
  cli_options = {'dependencies': cli_deps, 'override_options': own_options + ['optimization=' + (optimization == 'g' ? '0' : '1')]}
  cli_lib = static_library(
    'tenon-cli',
    cli_sources,
    cpp_args: '-DTENON_VERSION="@0@"'.format(meson.project_version()),
    kwargs: cli_options,
  )
  # Loading MPI takes time and memory, so tenon hands folders of parts to a twin that links it.
  twins = []
  if mpi_dep.found()
    twins += executable(
      'tenon-mpi',
      cli_parts_source,
      link_whole: cli_lib,
      install: true,
      kwargs: cli_options + {'dependencies': cli_deps + [tenon_mpi_dep]},
    )
  endif
  executable(
    'tenon',
    cli_twin_source,
    link_whole: cli_lib,
    link_depends: twins,
    install: true,
    kwargs: cli_options,
  )
  executable(
    'extend',
    'examples/extend/extend.cpp',
    dependencies: tenon_onnx_dep,
    override_options: own_options,
  )
  if mpi_dep.found()
    executable(
      'serve-parts',
      'examples/parts/serve.cpp',
      dependencies: tenon_mpi_dep,
      override_options: own_options,
    )
  endif
  executable(
    'classify-digit',
    'examples/digits/classify.cpp',
    dependencies: tenon_onnx_dep,
    override_options: own_options,
  )
  executable(
    'generate-tokens',
    'examples/generate/generate.cpp',
    dependencies: tenon_onnx_dep,
    override_options: own_options,
  )
  executable(
    'tenon-peak',
    'tools/bench/peak.cpp',
    cpp_args: simd_args,
    dependencies: [hwy_dep, threads_dep],
    override_options: own_options + ['optimization=3'],
    build_by_default: false,
  )
  shared_module(
    'tenon-ops',
    'tools/bench/ops/library.cpp',
    dependencies: tenon_dep,
    override_options: own_options,
    build_by_default: false,
  )
endif
if get_option('tests').disable_auto_if(not is_top_level).allowed()
  subdir('tests')
endif
