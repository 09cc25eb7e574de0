test_sources += files(
  'accuracy_test.cpp',
  'broadcast_test.cpp',
  'byte_product_test.cpp',
  'conversion_test.cpp',
  'centring_test.cpp',
  'curves_test.cpp',
  'few_queries_test.cpp',
  'filter_test.cpp',
  'interleave_test.cpp',
  'half_product_test.cpp',
  'layer_test.cpp',
  'product_test.cpp',
)
