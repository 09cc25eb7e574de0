# What tenon cannot do without: its least version, and its packages in Debian and conda-forge.
needs = {
  'fmt': ['10', 'libfmt-dev', 'fmt'],
  'libhwy': ['1.2', 'libhwy-dev', 'libhwy'],
  'nlohmann_json': ['3.9', 'nlohmann-json3-dev', 'nlohmann_json'],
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
    allow_fallback: true,
    # A wrap would otherwise take a parent's.
    default_options: ['warning_level=0', 'werror=false'],
  )
  if not dep.found()
    missing += '  @0@ @1@ or later: @2@ in Debian 13, @3@ in conda-forge'.format(name, need[0], need[1], need[2])
  endif
  found += {name: dep}
endforeach
if missing.length() > 0
  advice = 'Install them, and put their .pc files on PKG_CONFIG_PATH. With a network, Meson fetches them itself.'
  error('\n'.join(['tenon needs:'] + missing + [advice]))
endif

fmt_dep = found['fmt']
hwy_dep = found['libhwy']
json_dep = found['nlohmann_json']
cli11_dep = found.get('CLI11', [])
catch2_dep = found.get('catch2-with-main', [])
# If Highway came from its wrap, an older half from the system will not do.
hwy_sort_dep = dependency('libhwy-contrib', version: '>=' + hwy_dep.version(), include_type: 'system')
threads_dep = dependency('threads')

blis = get_option('blis')
blis_dep = dependency('blis', version: '>=0.9', include_type: 'system', required: blis.disabled() ? blis : false)
if blis.allowed() and not blis_dep.found()
  # Debian's BLIS has no pkg-config file.
  blis_dep = cpp.find_library('blis', has_headers: ['blis.h'], required: blis)
endif

# Any LAPACK with 32-bit integers will do. Many have no pkg-config file, and some builds of OpenBLAS lack it.
families = get_option('families')
lapack = get_option('lapack').disable_auto_if(families != [] and 'linalg' not in families)
lapack_dep = dependency('', required: false)
lapack_name = ''
foreach name : lapack.allowed() ? get_option('lapack_libraries') : []
  candidate = cpp.find_library(name, required: false)
  if not candidate.found()
    candidate = dependency(name, method: 'pkg-config', required: false)
  endif
  if candidate.found() and cpp.has_function('dlasd4_', dependencies: candidate)
    lapack_dep = candidate
    lapack_name = name
    break
  endif
endforeach
if lapack.enabled() and not lapack_dep.found()
  error('-Dlapack=enabled needs one of these libraries: ' + ', '.join(get_option('lapack_libraries')))
endif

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
public_args += blis_dep.found() ? [] : ['-DTENON_WITHOUT_BLIS']
foreach name : ['dtypes', 'families']
  if get_option(name) != []
    public_args += '-DTENON_@0@=@1@'.format(name.to_upper(), ','.join(get_option(name)))
  endif
endforeach
# Some functions serve only kernels that are left out.
private_args = public_args == [] ? [] : ['-Wno-unused-function']
private_args += zip_dep.found() ? [] : ['-DTENON_WITHOUT_ZIP']
private_args += dlpack_dep.found() ? [] : ['-DTENON_WITHOUT_DLPACK']
# An older BLIS keeps its contexts to itself, and so runs the kernels that it chose.
has_blis_contexts = blis_dep.found() and cpp.links(
  '''#include <blis.h>
  int main() { const cntx_t* context = bli_gks_lookup_id(BLIS_ARCH_SKX); return context == nullptr; }''',
  dependencies: blis_dep,
  name: 'contexts of BLIS',
)
private_args += has_blis_contexts ? [] : ['-DTENON_WITHOUT_BLIS_CONTEXTS']
