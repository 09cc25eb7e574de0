test_sources += files(
  'elementwise_test.cpp',
  'numerics_test.cpp',
  'properties_test.cpp',
)
