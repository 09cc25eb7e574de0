tenon_sources += files(
  'dlpack.cpp',
  'file.cpp',
  'file_reader.cpp',
  'mistaken_file.cpp',
  'npy.cpp',
  'npz.cpp',
  'print.cpp',
  'safetensors.cpp',
)
