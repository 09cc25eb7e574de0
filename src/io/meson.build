tenon_sources += files(
  'dlpack.cpp',
  'file.cpp',
  'mistaken_file.cpp',
  'npy.cpp',
  'npz.cpp',
  'print.cpp',
  'safetensors.cpp',
)
