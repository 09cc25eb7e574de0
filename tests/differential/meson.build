bridge_sources = files(
  'bridge.cpp',
  'bindings/elementwise.cpp',
  'bindings/algebra.cpp',
  'bindings/reduction.cpp',
  'bindings/movement.cpp',
  'bindings/files.cpp',
  'bindings/models.cpp',
  'bindings/creation.cpp',
  'bindings/sorting.cpp',
  'bindings/fourier.cpp',
  'bindings/layers.cpp',
  'bindings/views.cpp',
)

shared_module(
  'bridge',
  bridge_sources,
  include_directories: test_includes,
  dependencies: [tenon_onnx_dep, json_dep],
  override_options: own_options + ['optimization=0'],
)
