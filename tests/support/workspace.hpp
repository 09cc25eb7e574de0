// The memory that a call may take besides its result, as docs/table.md states it.
#pragma once

#include <string_view>

#include "core/memory/tile_scope.hpp"
#include "support/probe.hpp"

namespace tenon::test {

/// The first step on a thread does so. It is the bounded workspace of all rows.
inline void reserve_tile_arena() {
  const detail::TileScope scope;
}

/// For a call of the probe of that name, which gave `result`.
std::size_t workspace_bound(Op op, std::string_view name, const Tensors& inputs,
                            const Tensor& result);

}  // namespace tenon::test
