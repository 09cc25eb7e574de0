test_sources += files(
  'activation.cpp',
  'arithmetic.cpp',
  'bits.cpp',
  'contraction.cpp',
  'einsum.cpp',
  'linear_algebra.cpp',
  'math.cpp',
  'movement.cpp',
  'normalisation.cpp',
  'reduction.cpp',
  'rounding.cpp',
  'window.cpp',
)
