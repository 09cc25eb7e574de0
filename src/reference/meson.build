tenon_units += {
  'reference': files(
    'formula.cpp',
    'movement.cpp',
    'number.cpp',
    'product.cpp',
    'reduction.cpp',
    'source.cpp',
    'window.cpp',
  ),
}
