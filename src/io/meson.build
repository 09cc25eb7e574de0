tenon_units += {
  'io': files(
    'dlpack.cpp',
    'file.cpp',
    'file_reader.cpp',
    'npy.cpp',
    'npz.cpp',
    'print.cpp',
    'safetensors.cpp',
    'six_bit_floats.cpp',
  ),
}
