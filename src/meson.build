# Highway compiles each *_simd.cpp once for each target. On x86 those are SSE2, AVX2 and AVX-512.
# The kernels keep vectors in arrays, which rules out the targets whose vectors have no fixed size.
# Those with dot instructions are only for files that include kernels/simd/dot_targets.hpp.
unused_targets = ['SSSE3', 'SSE4'] + (hwy_dep.version().version_compare('>=1.3') ? ['AVX10_2'] : [])
is_arm = host_machine.cpu_family() == 'aarch64'
target_sets = {
  # Highway's NEON adds only AES to the target below it.
  'UNUSED': unused_targets + ['SVE', 'SVE2', 'SVE_256', 'SVE2_128', 'RVV'] + (is_arm ? ['NEON'] : []),
  'DOT': is_arm ? ['NEON_BF16'] : ['AVX3_DL', 'AVX3_ZEN4', 'AVX3_SPR'],
}
simd_args = ['-DHWY_DISABLED_TARGETS=(TENON_UNUSED_TARGETS|TENON_DOT_TARGETS)']
foreach name, targets : target_sets
  simd_args += '-DTENON_@0@_TARGETS=(HWY_@1@)'.format(name, '|HWY_'.join(targets))
endforeach
if get_option('simd') == 'host'
  simd_args += ['-march=native', '-DHWY_COMPILE_ONLY_STATIC']
endif

# With these, a program holds only the functions that it can reach.
section_args = ['-ffunction-sections', '-fdata-sections']
section_link_args = ['-Wl,--gc-sections']

library_options = {
  'include_directories': [public_includes, private_includes],
  'implicit_include_directories': false,
  # Only an explicit MulAdd fuses, so that results do not depend on the compiler's choices.
  'cpp_args': simd_args + public_args + private_args + cpp.get_supported_arguments(
    '-ffp-contract=off',
    '-fno-math-errno',
    '-Wno-psabi',
    # GCC takes the files of a unit for headers.
    '-Wno-subobject-linkage',
  ) + section_args,
  # A plugin that links tenon statically must not export it.
  'cpp_static_args': ['-fvisibility=hidden'],
  'cpp_shared_args': ['-fvisibility-inlines-hidden', '-fno-semantic-interposition'],
  'link_args': section_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  'link_depends': 'exports.map',
  'install_rpath': '$ORIGIN',
  'version': meson.project_version(),
  'install': is_top_level or get_option('default_library') != 'static',
  'build_by_default': is_top_level,
}

tenon_sources = []
tenon_units = {}
foreach layer : ['core', 'kernels', 'reference', 'ops', 'trace', 'io', 'onnx']
  subdir(layer)
endforeach

# A unity build: the files of a unit are compiled as one, and so must not share a private name. One by one,
# they would spend most of their time on the same templates.
onnx_sources = []
foreach name, members : simd_units + tenon_units + onnx_units
  includes = []
  foreach member : members
    includes += '#include "@0@"'.format(fs.relative_to(member, meson.current_source_dir()))
  endforeach
  unit = configure_file(
    input: 'unit.cpp.in',
    output: name + '.cpp',
    configuration: {'name': name, 'is_simd': (name in simd_units).to_int(), 'includes': '\n'.join(includes)},
  )
  if name in onnx_units
    onnx_sources += unit
  else
    tenon_sources += unit
  endif
endforeach

tenon_lib = library(
  'tenon',
  tenon_sources,
  cpp_pch: 'precompiled/kernels.hpp',
  dependencies: [fmt_dep, hwy_dep, hwy_sort_dep, blis_dep, threads_dep, json_dep, lapack_dep, zip_dep, dlpack_dep],
  override_options: own_options,
  kwargs: library_options,
)
tenon_dep = declare_dependency(
  include_directories: public_includes,
  link_with: tenon_lib,
  compile_args: public_args,
  link_args: section_link_args,
  dependencies: fmt_dep,
)
meson.override_dependency('tenon', tenon_dep)

# A name that no file defines is most likely a slip.
operators = get_option('operators')
operator_args = []
if operators != []
  definitions = fs.read('onnx/operators/text/regex.cpp')
  foreach _, members : onnx_units
    foreach member : members
      definitions += fs.read(member).split('extern constexpr Family').get(1, '')
    endforeach
  endforeach
  foreach name : operators
    if not definitions.contains('{"@0@",'.format(name))
      error('operators: @0@ is unknown. docs/operators.md has the names, such as Conv and com.microsoft.Gelu'.format(name))
    endif
  endforeach
  operator_args = ['-DTENON_OPERATORS=' + ','.join(operators)]
endif

# A library of its own keeps the flags of RE2 and Abseil from every other file. An older RE2 asks for C++11.
regex_lib = static_library(
  'tenon-regex',
  'onnx/operators/text/regex.cpp',
  cpp_args: ['-std=c++20'] + private_args + operator_args + section_args + (re2_dep.found() ? [] : ['-DTENON_WITHOUT_RE2']),
  dependencies: [re2_dep, tenon_dep.partial_dependency(compile_args: true, includes: true)],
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
  cpp_pch: 'onnx/precompiled/executor.hpp',
  override_options: outer_options,
  kwargs: library_options + {'cpp_args': library_options['cpp_args'] + operator_args},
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
