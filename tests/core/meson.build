test_sources += files(
  'memory_test.cpp',
  'partitioner_test.cpp',
  'tensor_test.cpp',
  'thread_pool_test.cpp',
  'trace_test.cpp',
)
