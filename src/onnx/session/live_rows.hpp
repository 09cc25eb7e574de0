// The kernels with which a program leaves out the padding of a batch. Its live rows are packed as
// one sequence, [1, rows, features], and unpacked to [batch, tokens, features] for attention. The
// others then hold copies of live ones, which no output may see. Each kernel throws `Retreat` where
// a run is not as that needs.
#pragma once

#include "onnx/operators/framework/kernel.hpp"
#include "onnx/plan/row_role.hpp"

namespace tenon::onnx {

/// Takes a mask, and gives the flat index of each row to pack, the packed place of each token, and
/// whether each token is dead. A token lives if a query sees it or it is one of `picked`. All three
/// are empty if too few are dead to pay, and the kernels that take them then change nothing.
OpKernel find_live_rows(row_roles::Attention::Hides hides, std::vector<std::int64_t> picked);

/// Takes a tensor, the rows and the places.
OpKernel pack_rows();
/// Takes a packed tensor and the places. With `only_shape`, the elements mean nothing.
OpKernel unpack_rows(bool only_shape);

// The rest run a node's own kernel, and check what it does with dead rows.

/// The tokens lie along `from` in that input, and must lie along `to` in the output, whose
/// first axis must hold the whole batch. The places follow the node's own inputs.
OpKernel keeping_tokens(OpKernel kernel, std::size_t input, std::int64_t from, std::int64_t to);
/// Those inputs must be [batch, tokens, features]. The places follow the node's own inputs.
OpKernel reading_tokens(OpKernel kernel, std::vector<std::size_t> inputs);
/// The inputs are the query, keys, values and mask, whose first axes must be the batch.
OpKernel attending(OpKernel kernel, std::array<std::size_t, 4> inputs);
/// It must multiply the dead rows of that input by 0. Which are dead follows the node's own inputs.
OpKernel cancelling_dead_rows(OpKernel kernel, std::size_t input);

}  // namespace tenon::onnx
