test_sources += files(
  'model_builder.cpp',
  'override_test.cpp',
  'proto_test.cpp',
  'session_test.cpp',
)
