// A tensor that is still in its file, for a reader that needs only a part at a time.
#pragma once

#include <functional>
#include <span>

#include "core/layout.hpp"

namespace tenon::detail {

/// Fills the bytes from an offset. Many threads may call it at once.
using ReadBytes = std::function<void(std::size_t offset, std::span<std::byte> bytes)>;

struct UnreadTensor {
  /// It has no gaps.
  Layout layout;
  ReadBytes read;
};

}  // namespace tenon::detail
