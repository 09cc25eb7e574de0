project('fmt', 'cpp', version: '12.2.0', default_options: ['buildtype=release', 'werror=false'])

headers = include_directories('include')
fmt_lib = static_library('fmt', 'src/format.cc', 'src/os.cc', include_directories: headers, pic: true)
fmt_dep = declare_dependency(include_directories: headers, link_with: fmt_lib)
