mpi_message_source = files('message.cpp')
mpi_sources = mpi_message_source + files('channel.cpp', 'pipeline.cpp')
