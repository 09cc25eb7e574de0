# The format of messages needs no MPI.
test_sources += files('message_test.cpp') + mpi_message_source

if mpi_dep.found()
  executable('fixed-inputs', 'fixed_inputs.cpp', dependencies: tenon_mpi_dep, override_options: own_options + ['optimization=0'])
endif
