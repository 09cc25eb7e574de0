// Taking slices by index, on behalf of another function.
#pragma once

#include <optional>
#include <string_view>

#include "tenon/capabilities/op.hpp"
#include "tenon/operand.hpp"

namespace tenon::detail {

/// A function of the API, and its rows in the table.
struct IndexingFunction {
  std::string_view name;
  Op op;
};

/// `take`. With no axis, the indices count through all of `x`.
Tensor take_as(const IndexingFunction& function, const Tensor& x, const Tensor& indices,
               std::optional<std::int64_t> axis, const Output& out);

}  // namespace tenon::detail
