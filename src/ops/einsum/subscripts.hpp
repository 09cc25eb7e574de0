// Reading the subscripts of an Einstein sum, and matching them with shapes.
#pragma once

#include <span>
#include <string_view>

#include "kernels/einsum/einsum.hpp"
#include "tenon/ops/einsum.hpp"

namespace tenon::detail {

kernels::Equation read_equation(std::string_view subscripts, std::span<const Shape> shapes);
kernels::Equation read_equation(const EinsumLabels& labels, std::span<const Shape> shapes);

}  // namespace tenon::detail
