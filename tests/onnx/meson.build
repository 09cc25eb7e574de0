test_sources += files(
  'model_builder.cpp',
  'session_test.cpp',
)
