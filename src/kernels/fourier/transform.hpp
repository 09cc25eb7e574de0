// Complex Fourier transforms of one length, in scratch memory and without normalisation.
#pragma once

#include <memory>

#include "core/parallel/thread_pool.hpp"
#include "kernels/fourier/butterfly.hpp"

namespace tenon::kernels {

/// A lone signal or a bundle, and as much room again. A transform may swap the two.
struct Signal {
  std::byte* data;
  std::byte* spare;
};

enum class Grouping : std::uint8_t { Lone, Bundled };

class Transform {
 public:
  Transform() = default;
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  virtual ~Transform() = default;

  virtual void run(Signal& signal, Heading heading, ThreadPool& threads) const = 0;
};

/// The terms that a signal needs room for, while a transform of `length` works on it.
int64_t working_length(int64_t length);

std::unique_ptr<const Transform> make_transform(const FourierKernels& kernels, int64_t length,
                                                Grouping grouping);

}  // namespace tenon::kernels
