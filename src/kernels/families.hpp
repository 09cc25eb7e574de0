// The runs of `Op` that share a kernel file.
#pragma once

#include <cstddef>

#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

struct Family {
  Op first;
  Op last;

  constexpr bool contains(Op op) const { return first <= op && op <= last; }
  constexpr std::size_t index(Op op) const {
    return static_cast<std::size_t>(op) - static_cast<std::size_t>(first);
  }
  constexpr std::size_t size() const { return index(last) + 1; }
  constexpr Op operator[](std::size_t position) const {
    return static_cast<Op>(static_cast<std::size_t>(first) + position);
  }
};

namespace family {
inline constexpr Family arithmetic{.first = Op::Add, .last = Op::Sign};
inline constexpr Family order{.first = Op::Maximum, .last = Op::Select};
inline constexpr Family math{.first = Op::Exp, .last = Op::Sigmoid};
inline constexpr Family fold{.first = Op::ReduceSum, .last = Op::ReduceMin};
inline constexpr Family search{.first = Op::Argmax, .last = Op::Argmin};
inline constexpr Family normalise{.first = Op::Softmax, .last = Op::LayerNorm};
inline constexpr Family pool{.first = Op::MaxPool, .last = Op::AveragePool};
inline constexpr Family product{.first = Op::DotGeneral, .last = Op::Conv};
/// These move bytes, so their kernels go by element size.
inline constexpr Family movement{.first = Op::Convert, .last = Op::Take};
}  // namespace family

static_assert(family::arithmetic.size() + family::order.size() + family::math.size() +
                      family::fold.size() + family::search.size() + family::normalise.size() +
                      family::pool.size() + family::product.size() + family::movement.size() ==
                  op_count,
              "every operation belongs to a family, which instantiates its kernels");

}  // namespace tenon::kernels
