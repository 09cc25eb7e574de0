tenon_sources += files(
  'formula.cpp',
  'movement.cpp',
  'normalisation.cpp',
  'number.cpp',
  'product.cpp',
  'reduction.cpp',
  'source.cpp',
  'window.cpp',
)
