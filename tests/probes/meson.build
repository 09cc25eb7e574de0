test_sources += files(
  'arithmetic.cpp',
  'contraction.cpp',
  'math.cpp',
  'movement.cpp',
  'normalisation.cpp',
  'reduction.cpp',
  'window.cpp',
)
