cli_sources = files(
  'bench.cpp',
  'caps.cpp',
  'caps_page.cpp',
  'check.cpp',
  'command_line.cpp',
  'compare.cpp',
  'diff.cpp',
  'divergence.cpp',
  'drawing.cpp',
  'feed.cpp',
  'inputs.cpp',
  'names.cpp',
  'onnx_caps.cpp',
  'outputs.cpp',
  'partition.cpp',
  'run.cpp',
  'terminal.cpp',
  'text.cpp',
  'verify.cpp',
)
cli_main_source = files('main.cpp')
# Each program has one of these.
cli_parts_source = files('parts.cpp', 'watchdog.cpp')
cli_twin_source = files('twin.cpp')

cli_deps = [tenon_onnx_dep, cli11_dep, json_dep]
cli_options = {
  'dependencies': cli_deps,
  'override_options': own_options + ['optimization=' + (optimization in ['0', 'g'] ? '0' : 's')],
}
# The Python package holds the program too.
cli_lib = static_library(
  'tenon-cli',
  cli_sources,
  cpp_args: '-DTENON_VERSION="@0@"'.format(meson.project_version()),
  cpp_pch: 'precompiled/json.hpp',
  include_directories: private_includes,
  kwargs: cli_options + {'override_options': cli_options['override_options'] + ['unity=on', 'unity_size=10']},
)
