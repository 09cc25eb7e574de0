# The format of messages needs no MPI.
test_sources += files('message_test.cpp') + mpi_message_source
