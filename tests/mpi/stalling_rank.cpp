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
  {
    tenon::mpi::Pipeline pipeline(MPI_COMM_WORLD, argv[1]);
    reach("running");
    pipeline.run_series([] { return std::nullopt; }, [](const tenon::onnx::Outputs&) {});
  }
  reach("shutting");
  MPI_Finalize();
}
