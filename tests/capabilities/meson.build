test_sources += files(
  'table_test.cpp',
)
