test_sources += files(
  'elementwise_test.cpp',
  'einsum_test.cpp',
  'linear_algebra_test.cpp',
  'indexing_test.cpp',
  'layers_test.cpp',
  'numerics_test.cpp',
  'properties_test.cpp',
  'statistics_test.cpp',
  'random_test.cpp',
  'ranges_test.cpp',
  'sorting_test.cpp',
)
