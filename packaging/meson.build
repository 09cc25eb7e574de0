# What lets other projects find an installed tenon.
install_subdir(
  '../include/tenon',
  install_dir: get_option('includedir'),
  exclude_files: 'ops/.clang-format',
)
install_data('../tools/gdb_printers.py', install_dir: get_option('datadir') / 'tenon')
install_subdir('../capabilities/tenon', install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  tenon_lib,
  description: 'Tensors with run-time dtypes',
  requires: 'fmt',
  extra_cflags: public_args,
)
pkgconfig.generate(tenon_onnx_lib, description: 'The ONNX executor of tenon', requires: tenon_lib)
if mpi_dep.found()
  pkgconfig.generate(tenon_mpi_lib, description: 'Parts of a model on MPI', requires: tenon_onnx_lib, libraries: mpi_dep)
endif

foreach name : ['tenon-config', 'tenon-config-version']
  configure_file(
    input: name + '.cmake.in',
    output: name + '.cmake',
    configuration: {'version': meson.project_version()},
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'tenon',
  )
endforeach
