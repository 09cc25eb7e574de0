test_sources += files(
  'backend_test.cpp',
  'binding_test.cpp',
  'cache_test.cpp',
  'custom_operator_test.cpp',
  'inlining_test.cpp',
  'loading_test.cpp',
  'memory_test.cpp',
  'model_builder.cpp',
  'network.cpp',
  'override_test.cpp',
  'precision_test.cpp',
  'proto_test.cpp',
  'recurrence_test.cpp',
  'saving_test.cpp',
  'session_test.cpp',
)
real_time_sources = files('model_builder.cpp', 'real_time_test.cpp', 'real_time_watch.cpp')
