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
  libraries: section_link_args,
  extra_cflags: public_args,
)
pkgconfig.generate(tenon_onnx_lib, description: 'The ONNX executor of tenon', requires: tenon_lib)
if mpi_dep.found()
  pkgconfig.generate(tenon_mpi_lib, description: 'Parts of a model on MPI', requires: tenon_onnx_lib, libraries: mpi_dep)
endif

# CMake looks for the outside libraries by name, first where this build found them. Those from wraps are inside tenon's.
outside = {'hwy_contrib': hwy_sort_dep, 'hwy': hwy_dep, 'blis': blis_dep, lapack_name: lapack_dep, 'zip': zip_dep}
libraries = []
folders = []
foreach name, dep : outside + {'fmt': fmt_dep, 're2': re2_dep}
  if name in outside and dep.found() and dep.type_name() != 'internal'
    libraries += name
  endif
  if dep.type_name() == 'pkgconfig'
    foreach variable : ['libdir', 'prefix']
      folder = '"@0@"'.format(dep.get_variable(variable, default_value: ''))
      folders += folder in folders ? [] : [folder]
    endforeach
  endif
endforeach
is_static = get_option('default_library') == 'static'
cmake_values = {
  'version': meson.project_version(),
  'kind': is_static ? 'STATIC' : 'SHARED',
  'suffix': is_static ? 'a' : 'so',
  'headers': fs.relative_to(get_option('prefix') / get_option('includedir'), get_option('prefix') / get_option('libdir')),
  'compile_options': ' '.join(public_args),
  'link_options': ' '.join(section_link_args),
  'libraries': ' '.join(libraries),
  'folders': ' '.join(folders),
  'has_re2': (is_static and re2_dep.found()).to_string().to_upper(),
  'has_mpi': mpi_dep.found().to_string().to_upper(),
}
foreach name : ['tenon-config', 'tenon-config-version']
  configure_file(
    input: name + '.cmake.in',
    output: name + '.cmake',
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'tenon',
  )
endforeach
