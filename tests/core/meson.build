test_sources += files(
  'access_test.cpp',
  'memory_test.cpp',
  'partitioner_test.cpp',
  'tensor_test.cpp',
  'thread_pool_test.cpp',
  'trace_test.cpp',
)
