#include "kernels/quantize/dynamic_product.hpp"

#include "core/execution/table.hpp"
#include "kernels/elementwise/code.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/quantize/quantize.hpp"

namespace tenon::kernels {
namespace {

StepPointer prepare_codes(const Layout& values) {
  return prepare_quantize(values,
                          {.codes = Layout::contiguous(DType::U8, values.shape),
                           .scales = Layout::contiguous(DType::F32, {1, 1}),
                           .zero_points = Layout::contiguous(DType::U8, {1, 1}),
                           .blocks = values.shape},
                          {});
}

/// Its inputs are the codes, their zero point, and the weights' zero points and scales.
Product int8_product(const Shape& left, DType dtype, const Layout& output) {
  Capability row = table_row(Op::DotGeneral, DType::U8);
  row.output = DType::F32;
  const Shape columns{output.shape[1]};
  return {.row = row,
          .inputs = {Layout::contiguous(DType::U8, left), Layout::contiguous(DType::U8, {}),
                     Layout::contiguous(dtype, columns), Layout::contiguous(DType::F32, columns)},
          .first_term = 1,
          .output = output,
          .int8 = {.left_zero = 1, .right_zero = 2, .scale = 3}};
}

class DynamicProductStep : public Step {
 public:
  DynamicProductStep(const PackedWeights& weights, DType dtype, const Layout& left,
                     const Layout& output)
      : find_scale_(prepare_byte_scale(left)),
        quantize_(prepare_codes(left)),
        multiply_(weights.prepare(int8_product(left.shape, dtype, output))),
        multiply_scales_(prepare_scaling(output.shape[1])),
        codes_bytes_(aligned_size(left.shape.numel())),
        scales_bytes_(aligned_size(output.shape[1] * sizeof(float))) {}

  std::size_t workspace_bytes() const override {
    return codes_bytes_ + scales_bytes_ +
           std::max({find_scale_->workspace_bytes(), quantize_->workspace_bytes(),
                     multiply_scales_->workspace_bytes(), multiply_->workspace_bytes()});
  }

  void run(const Frame& frame) const override {
    using Inputs = std::initializer_list<const std::byte*>;
    using Outputs = std::initializer_list<std::byte*>;
    std::byte* codes = frame.workspace;
    std::byte* scales = codes + codes_bytes_;
    const auto call = [&](const StepPointer& step, Inputs inputs, Outputs outputs) {
      step->run({inputs, outputs, scales + scales_bytes_, frame.threads});
    };
    alignas(float) std::array<std::byte, sizeof(float)> scale{};
    std::byte zero_point{};
    call(find_scale_, {frame.inputs[0]}, {scale.data(), &zero_point});
    call(quantize_, {frame.inputs[0], scale.data(), &zero_point}, {codes});
    call(multiply_scales_, {frame.inputs[1], scale.data()}, {scales});
    call(multiply_, {codes, &zero_point, frame.inputs[2], scales}, {frame.outputs[0]});
  }

 private:
  static StepPointer prepare_scaling(int64_t columns) {
    const Layout list = Layout::contiguous(DType::F32, {columns});
    return prepare_elementwise(
        ElementwiseCode::of(row_kernels(Op::Mul, DType::F32).apply,
                            std::array{DType::F32, DType::F32}, DType::F32, Op::Mul),
        std::array{list, Layout::contiguous(DType::F32, {})}, list);
  }

  StepPointer find_scale_;
  StepPointer quantize_;
  StepPointer multiply_;
  StepPointer multiply_scales_;
  std::size_t codes_bytes_;
  std::size_t scales_bytes_;
};

}  // namespace

StepPointer prepare_dynamic_product(const PackedWeights& weights, DType dtype, int64_t depth,
                                    const Layout& output) {
  return std::make_unique<DynamicProductStep>(
      weights, dtype, Layout::contiguous(DType::F32, {output.shape[0], depth}), output);
}

}  // namespace tenon::kernels
