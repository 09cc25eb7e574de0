// For test_ranks.py: lists the inputs of a folder of parts, with a size fixed and then x itself.
#include <cstdio>
#include <tenon/mpi.hpp>
#include <tenon/onnx.hpp>

namespace {

void report(const char* folder, const tenon::onnx::SessionOptions& options) {
  const tenon::mpi::Pipeline pipeline(MPI_COMM_WORLD, folder, {.session = options});
  if (pipeline.rank() != 0) return;
  fmt::print("inputs:");
  for (const tenon::onnx::ValueInfo& input : pipeline.inputs()) fmt::print(" {}", to_string(input));
  fmt::print("\n");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    report(argv[1], {.dimensions = {{"count", 2}}});
    report(argv[1], {.constants = {{"x", tenon::zeros({2}, tenon::DType::I64)}}});
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  MPI_Finalize();
}
