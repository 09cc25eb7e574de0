// Putting new tokens into a KV cache.
#pragma once

#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

/// How new tokens meet those that a cache holds.
enum class CacheMode : std::uint8_t {
  /// They replace some, and must fit.
  Linear,
  /// They replace some, and go on from the start once they reach the end.
  Circular,
  /// They end the text. What follows them is zeros, or what the past held if that is not copied.
  Last,
};

/// The layouts have one dtype, which is not packed, and differ in shape only along `axis`. The
/// inputs of its step are the past, the new tokens and any starts. Its output is the present.
struct CacheWrite {
  detail::Layout past;
  detail::Layout fresh;
  /// It has elements, and is contiguous from `axis` on. Only in the mode `Last`, or without starts,
  /// may it be longer than the past.
  detail::Layout present;
  std::size_t axis;
  /// i64, with the place of the new tokens for each entry of the first axis. Without them, the new
  /// tokens follow the past.
  std::optional<detail::Layout> starts = {};
  CacheMode mode = CacheMode::Linear;
};

/// The step may overwrite a past that has the strides of the present, and then does not copy it.
detail::StepPointer prepare_cache_write(const CacheWrite& write);

}  // namespace tenon::kernels
