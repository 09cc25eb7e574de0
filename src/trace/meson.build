tenon_units += {
  'trace': files(
    'compile.cpp',
    'deferred_calls.cpp',
    'donation.cpp',
    'fusion_graph.cpp',
    'index_map.cpp',
    'memory_planner.cpp',
    'plan_cache.cpp',
    'recorder.cpp',
    'results.cpp',
    'run_memory.cpp',
    'segment.cpp',
    'segment_builder.cpp',
    'workspace.cpp',
  ),
}
