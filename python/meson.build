python = import('python').find_installation(pure: false)
python_dep = python.dependency(include_type: 'system')

# The Python package nanobind carries its C++ sources.
located = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: false)
if located.returncode() != 0
  error('the Python package needs nanobind 2.12 or later: pip install nanobind')
endif
nanobind = located.stdout().strip()
nanobind_args = ['-isystem' + nanobind / 'include', '-isystem' + nanobind / 'ext/robin_map/include']
# nanobind has the stable ABI from Python 3.12 on.
limited_api = ''
if get_option('python.allow_limited_api') and python.language_version().version_compare('>=3.12')
  limited_api = '3.12'
  nanobind_args += '-DPy_LIMITED_API=0x030c0000'
endif
binding_options = own_options + ['optimization=' + (optimization in ['0', 'g'] ? '0' : '1')]
nanobind_dep = declare_dependency(
  compile_args: nanobind_args,
  link_with: static_library(
    'nanobind',
    nanobind / 'src/nb_combined.cpp',
    cpp_args: nanobind_args + ['-fno-strict-aliasing', '-w'],
    dependencies: python_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: outer_options,
  ),
)

binding_sources = files(
  'bindings/algebra.cpp',
  'bindings/arguments.cpp',
  'bindings/compile.cpp',
  'bindings/computing.cpp',
  'bindings/creation.cpp',
  'bindings/dlpack.cpp',
  'bindings/dtypes.cpp',
  'bindings/elementwise.cpp',
  'bindings/files.cpp',
  'bindings/layers.cpp',
  'bindings/linear_algebra.cpp',
  'bindings/models.cpp',
  'bindings/module.cpp',
  'bindings/movement.cpp',
  'bindings/numpy.cpp',
  'bindings/operators.cpp',
  'bindings/reductions.cpp',
  'bindings/signals.cpp',
  'bindings/statistics.cpp',
  'bindings/strings.cpp',
  'bindings/subscripts.cpp',
  'bindings/table.cpp',
  'bindings/tensor.cpp',
  'bindings/values.cpp',
)
subdir('tenon')
