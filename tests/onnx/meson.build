test_sources += files(
  'model_builder.cpp',
  'proto_test.cpp',
  'session_test.cpp',
)
