# tools/dev has both libraries. Elsewhere, this program is built if they are found.
interop_eigen = dependency('eigen3', required: false, include_type: 'system')
if interop_eigen.found() and cpp.has_header('experimental/mdspan', dependencies: fmt_dep) and not is_sanitized
  test(
    'interop',
    executable(
      'tenon-interop-tests',
      'interop.cpp',
      include_directories: test_includes,
      dependencies: [tenon_dep, interop_eigen, catch2_dep],
      override_options: own_options + ['optimization=0', 'debug=true'],
    ),
  )
endif
