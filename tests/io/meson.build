test_sources += files(
  'io_test.cpp',
  'safetensors_test.cpp',
)
