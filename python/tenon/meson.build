core = python.extension_module(
  '_core',
  binding_sources + cli_twin_source,
  cpp_args: '-DTENON_VERSION="@0@"'.format(meson.project_version()),
  cpp_pch: '../bindings/precompiled/nanobind.hpp',
  include_directories: include_directories('../..'),
  dependencies: [nanobind_dep, python_dep, dlpack_dep, json_dep, tenon_onnx_dep],
  link_with: cli_lib,
  # Another module may have loaded the system's libstdc++, which may be older than the compiler's.
  link_args: meson.get_compiler('cpp').get_supported_link_arguments(
    '-Wl,--exclude-libs,ALL',
    '-static-libstdc++',
    '-static-libgcc',
  ),
  override_options: binding_options + ['unity=on', 'unity_size=7'],
  limited_api: limited_api,
  subdir: 'tenon',
  install: true,
  install_tag: 'python-runtime',
)

# With the copies, this folder of the build is the package.
copies = []
modules = [
  '__init__.py',
  '__main__.py',
  '_core.pyi',
  'array_api.py',
  'backend.py',
  'capi.py',
  'compiling.py',
  'environment.py',
  'errors.py',
  'fft.py',
  'functions.py',
  'io_binding.py',
  'linalg.py',
  'model_files.py',
  'options.py',
  'ort_value.py',
  'pickles.py',
  'profiling.py',
  'py.typed',
  'replacement.py',
  'results.py',
  'session.py',
  'typing.py',
]
foreach name : modules
  copies += fs.copyfile(name)
  python.install_sources(name, subdir: 'tenon')
endforeach
alias_target('package', core, copies)
