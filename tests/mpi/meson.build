# The format of messages needs no MPI.
test_sources += files('message_test.cpp') + mpi_message_source

if mpi_dep.found()
  foreach name : ['fixed_inputs', 'stalling_rank']
    executable(name.replace('_', '-'), name + '.cpp', dependencies: tenon_mpi_dep, override_options: own_options + ['optimization=0'])
  endforeach
endif
