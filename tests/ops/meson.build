test_sources += files(
  'numerics_test.cpp',
  'properties_test.cpp',
)
