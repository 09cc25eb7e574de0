#include "onnx/partition/outline.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::onnx {
namespace {

/// A typical shape. An axis that it lacks has the size 1.
class Extents {
 public:
  Extents(const Outline& outline, const std::vector<std::string>& values, std::size_t index) {
    if (index < values.size() && !values[index].empty())
      sizes_ = outline.typical_shape(values[index]);
  }

  double count() const {
    return std::accumulate(sizes_.begin(), sizes_.end(), 1.0, std::multiplies<>());
  }
  /// At least 1, so that it can divide.
  double operator[](std::int64_t axis) const {
    if (axis < 0) axis += std::ssize(sizes_);
    return axis >= 0 && axis < std::ssize(sizes_) ? std::max(sizes_[axis], 1.0) : 1;
  }

 private:
  std::vector<double> sizes_;
};

}  // namespace

double operations_of(const Outline& outline, const proto::Node& node) {
  const auto input = [&](std::size_t index) { return Extents(outline, node.inputs, index); };
  const auto is_a = [&](std::string_view family) {
    return node.op_type.find(family) != std::string::npos;
  };
  const Extents output(outline, node.outputs, 0);
  if (is_a("Conv")) {
    const Extents filter = input(is_a("QLinear") ? 3 : 1);
    return 2 * (is_a("Transpose") ? input(0) : output).count() * filter.count() / filter[0];
  }
  if (is_a("Gemm")) return 2 * input(0).count() * output[-1];
  if (is_a("MatMul")) return 2 * output.count() * input(0)[-1];
  if (is_a("Attention")) return 4 * output.count() * output[-2];
  if (is_a("LSTM") || is_a("GRU") || is_a("RNN"))
    return 2 * input(0).count() / input(0)[-1] * (input(1).count() + input(2).count());
  return 4 * output.count();
}

}  // namespace tenon::onnx
