#include "onnx/session/destinations.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/tensor/tensor_access.hpp"
#include "onnx/session/feed.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::TensorAccess;

bool is_same(const Tensor& one, const Tensor& other) {
  return TensorAccess::data(one) == TensorAccess::data(other) && one.dtype() == other.dtype() &&
         one.shape() == other.shape() &&
         (one.strides() == other.strides() || (one.is_contiguous() && other.is_contiguous()));
}

}  // namespace

Destinations::Destinations(const std::vector<ValueInfo>& outputs,
                           const std::vector<NamedValue>& into)
    : outputs_(outputs) {
  if (!into.empty()) tensors_ = match_outputs(outputs, into);
}

std::vector<Tensor> Destinations::present() const {
  std::vector<Tensor> tensors;
  for (const std::optional<Tensor>& tensor : tensors_) {
    if (tensor) tensors.push_back(*tensor);
  }
  return tensors;
}

std::vector<tracing::Donation> Destinations::donations(std::span<const Tensor> inputs) const {
  const std::vector<Tensor> tensors = present();
  std::vector<tracing::Donation> donations;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (std::ranges::any_of(tensors,
                            [&](const Tensor& own) { return is_same(own, inputs[input]); }))
      donations.push_back({input});
  }
  return donations;
}

std::vector<std::optional<Tensor>> Destinations::apart_from(std::span<const Tensor> inputs) const {
  if (tensors_.empty()) return {};
  const tracing::Extents extents(inputs);
  std::vector<std::optional<Tensor>> apart;
  apart.reserve(tensors_.size());
  for (const std::optional<Tensor>& tensor : tensors_)
    apart.push_back(tensor && !extents.overlap(*tensor) ? tensor : std::nullopt);
  return apart;
}

void Destinations::deliver(std::span<Value> results) const {
  if (tensors_.empty()) return;
  const tracing::Extents extents(present());
  std::vector<std::size_t> misplaced;
  for (std::size_t output = 0; output < results.size(); ++output) {
    Value& result = results[output];
    const std::optional<Tensor>& own = tensors_[output];
    if (own && (result.kind() != ValueKind::Tensor || result.shape() != own->shape())) {
      detail::reject("output {}: the model gives {}, but it is bound to {}",
                     detail::quoted(outputs_[output].name), to_string(info_of(result)),
                     detail::describe(*own));
    }
    if (result.kind() != ValueKind::Tensor || (own && is_same(*own, result))) continue;
    // The run may have put it in an input that is the destination of another.
    if (extents.overlap(result)) result = result.tensor().clone();
    if (own) misplaced.push_back(output);
  }
  for (const std::size_t output : misplaced)
    results[output] = copy(results[output].tensor(), into(tensors_[output].value()));
}

}  // namespace tenon::onnx
