test_sources += files(
  'einsum_test.cpp',
  'elementwise_test.cpp',
  'indexing_test.cpp',
  'layers_test.cpp',
  'linear_algebra_test.cpp',
  'numerics_test.cpp',
  'properties_test.cpp',
  'random_test.cpp',
  'ranges_test.cpp',
  'sorting_test.cpp',
  'statistics_test.cpp',
  'views_test.cpp',
)
