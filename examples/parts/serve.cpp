// Sends a series of requests through the parts of a model that has one input.
//   mpiexec -n 2 serve-parts FOLDER first.npy second.npy ...
// A request that fails is reported, and the series goes on after it.
#include <tenon/mpi.hpp>
#include <tenon/onnx.hpp>

namespace {

using tenon::mpi::Pipeline;

void serve(const char* folder, const std::vector<std::string>& files) {
  Pipeline pipeline(MPI_COMM_WORLD, folder);
  // Only rank 0 counts. After a failure, it takes up the series behind the request at fault.
  std::size_t answered = 0;
  while (true) {
    std::size_t next = answered;
    try {
      pipeline.run_series(
          [&]() -> std::optional<Pipeline::Request> {
            if (next >= files.size()) return std::nullopt;
            return Pipeline::Request{
                {pipeline.inputs().at(0).name, tenon::load_npy(files[next++])}};
          },
          [&](const tenon::onnx::Outputs& outputs) {
            fmt::print("{}: {}\n", answered++, outputs.at(0).tensor());
          });
      return;
    } catch (const tenon::Error& error) {
      if (pipeline.rank() == 0) fmt::print("{}: {}\n", answered++, error.what());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    if (argc < 2) throw std::invalid_argument("usage: serve-parts FOLDER FILE...");
    serve(argv[1], {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
