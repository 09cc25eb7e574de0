test_sources += files(
  'tensor_test.cpp',
  'thread_pool_test.cpp',
)
