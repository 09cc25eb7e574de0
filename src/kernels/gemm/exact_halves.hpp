// Finding the f32 weights that were trained or published as halves, and can be kept so.
#pragma once

#include <optional>

#include "core/parallel/thread_pool.hpp"
#include "core/tensor/unread_tensor.hpp"

namespace tenon::kernels {

/// bf16 or f16, if each of that many f32 numbers keeps its bits in it. Of other numbers it seldom
/// reads more than the first few.
std::optional<DType> exact_half(std::int64_t count, const detail::ReadBytes& read,
                                detail::ThreadPool& threads);

}  // namespace tenon::kernels
