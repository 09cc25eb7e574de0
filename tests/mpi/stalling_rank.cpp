// For test_ranks.py: joins a job on a folder of parts, and stalls before the stage that is named.
#include <unistd.h>

#include <string_view>
#include <tenon/mpi.hpp>

int main(int /*argc*/, char** argv) {
  const auto reach = [&](std::string_view stage) {
    while (stage == argv[2]) pause();
  };
  reach("starting");
  MPI_Init(nullptr, nullptr);
  reach("loading");
  try {
    tenon::mpi::Pipeline pipeline(MPI_COMM_WORLD, argv[1]);
    reach("running");
    pipeline.run_series([] { return std::nullopt; }, [](const tenon::onnx::Outputs&) {});
  } catch (const tenon::Error&) {
    // On a busy machine, the other rank's deadline may pass before the stage is reached.
    reach(argv[2]);
  }
  reach("shutting");
  MPI_Finalize();
}
