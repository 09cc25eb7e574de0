#include "kernels/experts/expert_matrices.hpp"

#include <algorithm>

#include "core/execution/table.hpp"
#include "kernels/quantize/packed_codes.hpp"

namespace tenon::kernels {
namespace {

using Format = ExpertMatrices::Format;

const Layout& elements_of(const Format& format) {
  const auto* quantized = std::get_if<QuantizedLayout>(&format);
  return quantized != nullptr ? quantized->codes : std::get<Layout>(format);
}

Capability row_for(const Format& format) {
  Capability row = std::holds_alternative<Layout>(format)
                       ? table_row(Op::DotGeneral, DType::F32)
                       : table_row(Op::QuantizedMatmul, elements_of(format).dtype);
  row.output = DType::F32;
  return row;
}

StepPointer prepare_unpacked(const Format& format, const Product& product) {
  if (const auto* quantized = std::get_if<QuantizedLayout>(&format))
    return prepare_weight_only(product, *quantized);
  return prepare_matmul(as_matrix(product.inputs[0]), as_matrix(std::get<Layout>(format)),
                        product.gemm(&as_matrix));
}

}  // namespace

std::size_t expert_height_for(int64_t rows) {
  return std::ranges::lower_bound(expert_heights, rows) - expert_heights.begin();
}

ExpertMatrices::ExpertMatrices(const Format& format,
                               std::vector<std::shared_ptr<const PackedWeights>> packed,
                               std::vector<std::ptrdiff_t> pitches, bool has_bias)
    : shape_(elements_of(format).shape),
      row_(row_for(format)),
      packed_(std::move(packed)),
      pitches_(std::move(pitches)) {
  for (const int64_t height : expert_heights) {
    const Product product = product_of(format, height, has_bias);
    std::vector<StepPointer>& steps = steps_.emplace_back();
    for (const auto& weights : packed_) steps.push_back(weights->prepare(product));
    if (packed_.empty()) steps.push_back(prepare_unpacked(format, product));
    for (const StepPointer& step : steps)
      workspace_bytes_ = std::max(workspace_bytes_, step->workspace_bytes());
  }
  if (has_bias) pitches_.push_back(columns() * pitch_of(DType::F32));
}

Product ExpertMatrices::product_of(const Format& format, int64_t height, bool has_bias) const {
  Product product{.row = row_,
                  .inputs = {Layout::contiguous(DType::F32, {height, depth()})},
                  .first_term = 1 + pitches_.size(),
                  .output = Layout::contiguous(DType::F32, {height, columns()})};
  product.inputs.resize(product.first_term, elements_of(format));
  if (has_bias) {
    product.inputs.push_back(Layout::contiguous(DType::F32, {columns()}));
    product.epilogue.add_term(product.first_term);
  }
  return product;
}

void ExpertMatrices::multiply(int64_t expert, std::size_t height, const std::byte* left,
                              const Frame& frame) const {
  // Besides the rows: codes, scales, zero points and a bias.
  std::array<const std::byte*, 5> inputs{left};
  for (std::size_t index = 0; index < pitches_.size(); ++index)
    inputs[1 + index] = frame.inputs[index] + (expert * pitches_[index]);
  steps_[height][packed_.empty() ? 0 : expert]->run({std::span(inputs).first(1 + pitches_.size()),
                                                     frame.outputs, frame.workspace,
                                                     frame.threads});
}

}  // namespace tenon::kernels
