test_sources += files(
  'table_test.cpp',
  'usage_test.cpp',
  'workspace_test.cpp',
)
