// Draws a digit, runs a small CNN on it, and prints the answer.
#include <stdexcept>
#include <string_view>
#include <tenon/onnx.hpp>

namespace {

void draw(const tenon::Tensor& image) {
  constexpr std::string_view shades = " .+#";
  const std::vector<int> levels = tenon::clamp(image * 4, 0, 3).to_vector<int>();
  for (std::size_t pixel = 0; pixel < levels.size(); ++pixel) {
    fmt::print("{0}{0}{1}", shades[levels[pixel]], pixel % 8 == 7 ? "\n" : "");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    fmt::print(stderr, "usage: classify-digit MODEL.onnx IMAGE.npy\n");
    return 2;
  }
  const tenon::onnx::Session session(tenon::onnx::Model::load(argv[1]));
  const tenon::Tensor image = tenon::load_npy(argv[2]);
  if (image.numel() != 64) throw std::runtime_error("give one image of 8 x 8 pixels");
  const tenon::Tensor logits = session.run({{"image", image}}).at("logits");
  draw(image);
  fmt::print("The digit is {} (probability {:.3f}).\n", tenon::argmax(logits).item<int>(),
             tenon::max(tenon::softmax(logits)).item<float>());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
