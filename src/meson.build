# Highway compiles each *_simd.cpp once for each target. On x86 those are SSE2, AVX2 and AVX-512.
# The kernels keep vectors in arrays, which rules out the targets whose vectors have no fixed size.
# Those with dot instructions are only for files that include kernels/simd/dot_targets.hpp.
target_sets = {
  'unused': ['SSSE3', 'SSE4', 'AVX10_2', 'SVE', 'SVE2', 'SVE_256', 'SVE2_128', 'RVV'],
  'dot': ['AVX3_DL', 'AVX3_ZEN4', 'AVX3_SPR'],
}
simd_args = ['-DHWY_DISABLED_TARGETS=(TENON_UNUSED_TARGETS|TENON_DOT_TARGETS)']
foreach name, targets : target_sets
  known = []
  foreach target : targets
    if cpp.has_define('HWY_' + target, prefix: '#include <hwy/detect_targets.h>', dependencies: hwy_dep)
      known += 'HWY_' + target
    endif
  endforeach
  simd_args += '-DTENON_@0@_TARGETS=(@1@)'.format(name.to_upper(), '|'.join(known))
endforeach
if get_option('simd') == 'host'
  simd_args += ['-march=native', '-DHWY_COMPILE_ONLY_STATIC']
endif

library_options = {
  'include_directories': [public_includes, private_includes],
  'implicit_include_directories': false,
  # Only an explicit MulAdd fuses, so that results do not depend on the compiler's choices.
  'cpp_args': simd_args + public_args + private_args + cpp.get_supported_arguments('-ffp-contract=off', '-fno-math-errno', '-Wno-psabi'),
  # A plugin that links tenon statically must not export it.
  'cpp_static_args': ['-fvisibility=hidden'],
  'cpp_shared_args': ['-fvisibility-inlines-hidden', '-fno-semantic-interposition'],
  'version': meson.project_version(),
  'install': is_top_level or get_option('default_library') != 'static',
  'build_by_default': is_top_level,
}

tenon_sources = []
foreach layer : ['core', 'kernels', 'reference', 'ops', 'io']
  subdir(layer)
endforeach
tenon_lib = library(
  'tenon',
  tenon_sources,
  cpp_pch: is_sanitized ? 'precompiled/sanitized_kernels.hpp' : 'precompiled/kernels.hpp',
  dependencies: [fmt_dep, hwy_dep, hwy_sort_dep, blis_dep, threads_dep, json_dep, lapack_dep, zip_dep],
  override_options: own_options,
  kwargs: library_options,
)
tenon_dep = declare_dependency(
  include_directories: public_includes,
  link_with: tenon_lib,
  compile_args: public_args,
  dependencies: fmt_dep,
)
meson.override_dependency('tenon', tenon_dep)

subdir('onnx')
# A library of its own keeps the flags of RE2 and Abseil from every other file.
regex_lib = static_library(
  'tenon-regex',
  'onnx/operators/regex.cpp',
  cpp_args: re2_dep.found() ? [] : ['-DTENON_WITHOUT_RE2'],
  dependencies: [tenon_dep.partial_dependency(compile_args: true, includes: true), re2_dep],
  include_directories: private_includes,
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
  override_options: own_options,
  build_by_default: false,
)
tenon_onnx_lib = library(
  'tenon-onnx',
  onnx_sources,
  link_whole: regex_lib,
  dependencies: [tenon_dep, re2_dep.partial_dependency(link_args: true)],
  cpp_pch: is_sanitized ? 'onnx/precompiled/sanitized.hpp' : 'precompiled/standard.hpp',
  override_options: outer_options,
  kwargs: library_options,
)
tenon_onnx_dep = declare_dependency(link_with: tenon_onnx_lib, dependencies: tenon_dep)
meson.override_dependency('tenon-onnx', tenon_onnx_dep)

subdir('mpi')
if mpi_dep.found()
  tenon_mpi_lib = library(
    'tenon-mpi',
    mpi_sources,
    dependencies: [tenon_onnx_dep, mpi_dep],
    override_options: outer_options,
    kwargs: library_options,
  )
  tenon_mpi_dep = declare_dependency(link_with: tenon_mpi_lib, dependencies: [tenon_onnx_dep, mpi_dep])
  meson.override_dependency('tenon-mpi', tenon_mpi_dep)
endif

if is_top_level
  install_subdir('../include/tenon', install_dir: get_option('includedir'))
  install_subdir('../capabilities/tenon', install_dir: get_option('includedir'))
  pkgconfig = import('pkgconfig')
  pkgconfig.generate(
    tenon_lib,
    description: 'Tensors with run-time dtypes',
    requires: 'fmt',
    extra_cflags: public_args,
  )
  pkgconfig.generate(tenon_onnx_lib, description: 'The ONNX executor of tenon', requires: tenon_lib)
  if mpi_dep.found()
    pkgconfig.generate(tenon_mpi_lib, description: 'Parts of a model on MPI', requires: tenon_onnx_lib, libraries: mpi_dep)
  endif
endif
