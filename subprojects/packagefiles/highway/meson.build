# The run-time dispatch of Highway, and the sorts that tenon calls: unsigned keys, ascending.
project('highway', 'cpp', version: '1.4.0', default_options: ['buildtype=release', 'werror=false'])

options = {'override_options': ['cpp_std=c++17'], 'gnu_symbol_visibility': 'hidden', 'pic': true}

sources = []
foreach name : ['abort', 'aligned_allocator', 'per_target', 'print', 'targets']
  sources += 'hwy/@0@.cc'.format(name)
endforeach
hwy_dep = declare_dependency(include_directories: '.', link_with: static_library('hwy', sources, kwargs: options))

sources = ['hwy/contrib/sort/vqsort.cc']
foreach key : ['u16', 'u32', 'u64']
  sources += 'hwy/contrib/sort/vqsort_@0@a.cc'.format(key)
endforeach
hwy_contrib_dep = declare_dependency(
  link_with: static_library('hwy_contrib', sources, kwargs: options),
  dependencies: hwy_dep,
)
