// A KV cache that holds only the latest tokens of each text, from its first row on.
#pragma once

#include "ops/nn/token_places.hpp"

namespace tenon::detail {

/// It drops tokens only when it is full, and then as many at once as the window allows. So what it
/// holds depends on the length of the text alone.
class SlidingCache {
 public:
  /// `places` count from the start of each text. The window is from 1 to the capacity.
  SlidingCache(const TokenPlaces& places, std::int64_t capacity, std::int64_t window);

  // Caches and new tokens are [batch, heads, tokens, features].

  /// The past with all the new tokens after its own, in a longer tensor.
  Tensor staged(const Tensor& past, const Tensor& fresh) const;
  /// A trace makes it in place if nothing reads the past again.
  Tensor present(const Tensor& past, const Tensor& fresh) const;

  /// The places, with the rows of those two as their starts and lengths.
  const TokenPlaces& staged_places() const { return staged_; }
  TokenPlaces present_places() const;

 private:
  TokenPlaces staged_;
  /// For each text, the rows of the staged cache that the present one leaves out.
  Tensor dropped_;
};

}  // namespace tenon::detail
