# What tenon cannot do without: its least version, and its packages in Debian and conda-forge.
needs = {
  'fmt': ['10', 'libfmt-dev', 'fmt'],
  'libhwy': ['1.2', 'libhwy-dev', 'libhwy'],
  'nlohmann_json': ['3.9', 'nlohmann-json3-dev', 'nlohmann_json'],
  'blis': ['0.9', 'libblis-dev', 'blis'],
}
if builds_program or builds_python
  needs += {'CLI11': ['2.1', 'libcli11-dev', 'cli11']}
endif
if builds_tests
  needs += {'catch2-with-main': ['3', 'libcatch2-dev', 'catch2']}
endif

found = {}
missing = []
foreach name, need : needs
  dep = dependency(
    name,
    version: '>=' + need[0],
    include_type: 'system',
    required: false,
    allow_fallback: name != 'blis',
  )
  if name == 'blis' and not dep.found()
    # Debian's BLIS has no pkg-config file.
    dep = cpp.find_library('blis', has_headers: ['blis.h'], required: false)
  endif
  if not dep.found()
    missing += '  @0@ @1@ or later: @2@ in Debian 13, @3@ in conda-forge'.format(name, need[0], need[1], need[2])
  endif
  found += {name: dep}
endforeach
if missing.length() > 0
  advice = 'Install them, and put their .pc files on PKG_CONFIG_PATH. With a network, Meson fetches all but BLIS itself.'
  error('\n'.join(['tenon needs:'] + missing + [advice]))
endif

fmt_dep = found['fmt']
hwy_dep = found['libhwy']
json_dep = found['nlohmann_json']
blis_dep = found['blis']
cli11_dep = found.get('CLI11', [])
catch2_dep = found.get('catch2-with-main', [])
# If Highway came from its wrap, an older half from the system will not do.
hwy_sort_dep = dependency('libhwy-contrib', version: '>=' + hwy_dep.version(), include_type: 'system')
threads_dep = dependency('threads')

# conda-forge's LAPACK has no pkg-config file.
lapack_dep = cpp.find_library('lapack', required: get_option('lapack'))
zip_dep = dependency('libzip', version: '>=1.4', include_type: 'system', required: get_option('zip'))
re2_dep = dependency('re2', include_type: 'system', required: get_option('re2'))
mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))

# DLPack has no pkg-config file either, and its CMake package does not say which release it is.
dlpack = get_option('dlpack').enable_if(builds_python, error_message: 'the Python package needs it')
if dlpack.allowed() and cpp.has_header_symbol('dlpack/dlpack.h', 'kDLFloat4_e2m1fn')
  dlpack_dep = declare_dependency()
else
  dlpack_dep = dependency(
    'dlpack',
    version: '>=1.1',
    method: 'pkg-config',
    include_type: 'system',
    required: dlpack,
    not_found_message: 'DLPack 1.1 or later is dlpack in conda-forge; with -Ddlpack=enabled, Meson fetches it',
  )
endif

# The table is a header, so its users must be told what the library lacks.
public_args = lapack_dep.found() ? [] : ['-DTENON_WITHOUT_LAPACK']
private_args = zip_dep.found() ? [] : ['-DTENON_WITHOUT_ZIP']
private_args += dlpack_dep.found() ? [] : ['-DTENON_WITHOUT_DLPACK']
# An older BLIS keeps its contexts to itself, and so runs the kernels that it chose.
has_blis_contexts = cpp.links(
  '''#include <blis.h>
  int main() { const cntx_t* context = bli_gks_lookup_id(BLIS_ARCH_SKX); return context == nullptr; }''',
  dependencies: blis_dep,
  name: 'contexts of BLIS',
)
private_args += has_blis_contexts ? [] : ['-DTENON_WITHOUT_BLIS_CONTEXTS']
