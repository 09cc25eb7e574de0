tenon_sources += files(
  'arithmetic.cpp',
  'formula.cpp',
  'logic.cpp',
  'math.cpp',
  'movement.cpp',
  'normalisation.cpp',
  'number.cpp',
  'product.cpp',
  'reduction.cpp',
  'source.cpp',
  'window.cpp',
)
