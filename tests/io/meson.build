test_sources += files(
  'io_test.cpp',
)
