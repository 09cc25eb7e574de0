core = python.extension_module(
  '_core',
  binding_sources + cli_twin_source,
  cpp_args: '-DTENON_VERSION="@0@"'.format(meson.project_version()),
  cpp_pch: '../bindings/precompiled/nanobind.hpp',
  include_directories: include_directories('../..'),
  dependencies: [nanobind_dep, python_dep, dlpack_dep, json_dep, tenon_onnx_dep],
  link_with: cli_lib,
  link_args: '-Wl,--exclude-libs,ALL',
  override_options: binding_options,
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
  'compiling.py',
  'errors.py',
  'fft.py',
  'functions.py',
  'linalg.py',
  'model_files.py',
  'options.py',
  'pickles.py',
  'py.typed',
  'results.py',
  'session.py',
  'typing.py',
]
foreach name : modules
  copies += import('fs').copyfile(name)
  python.install_sources(name, subdir: 'tenon')
endforeach
alias_target('package', core, copies)
