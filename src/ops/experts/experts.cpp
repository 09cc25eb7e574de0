#include "ops/experts/experts.hpp"

#include "core/parallel/stop.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/quantize/quantized.hpp"

namespace tenon::detail {
namespace {

using kernels::ExpertMatrices;

std::optional<Weights> pack_expert(const ExpertLayer& layer, std::int64_t expert,
                                   bool rounds_left) {
  const auto* quantized = std::get_if<kernels::QuantizedLayout>(&layer.format);
  if (quantized == nullptr) return pack_matrix(layer.parts[0][expert].transpose());
  QuantizedView view{.parts = {}, .layout = *quantized};
  for (const Tensor& part : layer.parts) view.parts.push_back(part[expert]);
  return pack_codes(view, rounds_left);
}

std::shared_ptr<const ExpertMatrices> matrices_of(const ExpertLayer& layer) {
  if (layer.packed) return layer.packed;
  std::vector<std::ptrdiff_t> pitches;
  pitches.reserve(layer.parts.size());
  for (const Tensor& part : layer.parts) pitches.push_back(layout_of(part).byte_stride(0));
  return std::make_shared<ExpertMatrices>(
      layer.format, std::vector<std::shared_ptr<const kernels::PackedWeights>>(),
      std::move(pitches), layer.bias.has_value());
}

}  // namespace

std::shared_ptr<const ExpertMatrices> pack_experts(const ExpertLayer& layer, bool has_bias,
                                                   bool rounds_left) {
  std::vector<std::shared_ptr<const kernels::PackedWeights>> packed;
  for (std::int64_t expert = 0; expert < layer.parts[0].size(0); ++expert) {
    check_stop();
    const std::optional<Weights> weights = pack_expert(layer, expert, rounds_left);
    if (!weights) return nullptr;
    packed.push_back(weights->packed);
  }
  return std::make_shared<ExpertMatrices>(layer.format, std::move(packed),
                                          std::vector<std::ptrdiff_t>(), has_bias);
}

Tensor mix_experts(const Tensor& x, const Routing& routing,
                   const std::array<ExpertLayer, 2>& layers,
                   const kernels::ExpertActivation& activation) {
  std::vector inputs{x.contiguous(), routing.experts.contiguous(), routing.weights.contiguous()};
  for (const ExpertLayer& layer : layers) {
    inputs.insert(inputs.end(), layer.parts.begin(), layer.parts.end());
    if (layer.bias) inputs.push_back(layer.bias->to(DType::F32).contiguous());
  }
  const kernels::Mixture mixture{.first = matrices_of(layers[0]),
                                 .second = matrices_of(layers[1]),
                                 .activation = activation,
                                 .tokens = x.size(0),
                                 .experts = routing.expert_count,
                                 .chosen = routing.experts.size(1)};
  return dispatch({.name = {}, .row = mixture.first->row(), .inputs = inputs, .shape = x.shape()},
                  into(new_result(DType::F32, x.shape())), [&](const Signature& /*signature*/) {
                    return kernels::prepare_mixture(mixture);
                  });
}

}  // namespace tenon::detail
