test_sources += files(
  'binding_test.cpp',
  'cache_test.cpp',
  'memory_test.cpp',
  'model_builder.cpp',
  'override_test.cpp',
  'proto_test.cpp',
  'recurrence_test.cpp',
  'session_test.cpp',
)
real_time_sources = files('model_builder.cpp', 'real_time_test.cpp', 'real_time_watch.cpp')
