test_sources += files(
  'blas_isolation_test.cpp',
  'limits_test.cpp',
  'stop_test.cpp',
  'threads_test.cpp',
  'vast_test.cpp',
  'writing_test.cpp',
)
heap_sources = files('../onnx/model_builder.cpp', '../onnx/network.cpp', 'heap_test.cpp', 'watched_heap.cpp')
