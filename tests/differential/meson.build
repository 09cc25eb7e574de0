bridge_sources = files(
  'bindings/algebra.cpp',
  'bindings/creation.cpp',
  'bindings/elementwise.cpp',
  'bindings/files.cpp',
  'bindings/fourier.cpp',
  'bindings/layers.cpp',
  'bindings/models.cpp',
  'bindings/movement.cpp',
  'bindings/reduction.cpp',
  'bindings/sorting.cpp',
  'bindings/views.cpp',
  'bridge.cpp',
)

shared_module(
  'bridge',
  bridge_sources,
  cpp_pch: '../precompiled/json.hpp',
  include_directories: test_includes,
  dependencies: [tenon_onnx_dep, json_dep],
  override_options: own_options + ['optimization=0'],
)
