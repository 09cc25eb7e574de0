// The inputs that a run may write to, and the room that caches keep to grow in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

struct Donation {
  std::size_t input;
  /// The dense tensor that the input is the leading corner of, if an earlier run left it room.
  std::optional<detail::Layout> room = {};

  friend bool operator==(const Donation&, const Donation&) = default;
};

/// Those of the `offered` inputs, in order, whose memory a run can use as its own.
std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::span<const std::size_t> offered, bool uses_room);

/// Where a cache of that shape lies once it has grown from `past`: in the room that it had, if that
/// is enough, and otherwise in one with half as much again to spare.
detail::Layout room_for(const Shape& shape, const Tensor& past, const Donation& donation);

/// A view of the leading corner of `whole`, from which a later donation recovers all of it.
Tensor corner_with_room(const Tensor& whole, const detail::Layout& corner);

}  // namespace tenon::onnx
