// Runs a model that has one input, and prints the position of its largest output.
#include <tenon/onnx.hpp>

int main(int count, char** arguments) {
  if (count != 3) {
    fmt::print(stderr, "usage: predict MODEL.onnx INPUT.npy\n");
    return 2;
  }
  try {
    const tenon::onnx::Session session(tenon::onnx::Model::load(arguments[1]));
    const auto outputs =
        session.run({{session.inputs().at(0).name, tenon::load_npy(arguments[2])}});
    const tenon::Tensor scores = outputs.at(0);
    fmt::print("{}\n", tenon::argmax(scores).item<int>());
  } catch (const tenon::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
