test_sources += files(
  'accuracy_test.cpp',
  'conversion_test.cpp',
  'product_test.cpp',
)
