project('dlpack', version: '1.3')

dlpack_dep = declare_dependency(include_directories: 'include')
