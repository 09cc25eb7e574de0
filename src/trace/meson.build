tenon_sources += files(
  'donation.cpp',
  'memory_planner.cpp',
  'plan_cache.cpp',
  'recorder.cpp',
  'results.cpp',
  'run_memory.cpp',
  'segment.cpp',
  'segment_builder.cpp',
  'workspace.cpp',
)
