tenon_sources += files(
  'file.cpp',
  'npy.cpp',
  'print.cpp',
)
