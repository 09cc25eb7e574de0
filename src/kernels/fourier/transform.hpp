// Complex Fourier transforms of one length, in scratch memory and without normalisation.
#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "core/function_ref.hpp"
#include "core/parallel/thread_pool.hpp"
#include "kernels/block.hpp"
#include "kernels/fourier/butterfly.hpp"

namespace tenon::kernels {

/// The roots of one order. Each is the product of a coarse and a fine one in extended precision,
/// so few sines are taken and no error builds up.
class Roots {
 public:
  explicit Roots(int64_t order);

  /// `exp(2 pi i * power / order)`, for a power that is not negative.
  std::complex<double> operator()(int64_t power) const;

 private:
  int64_t order_;
  int fine_bits_;
  std::vector<std::complex<long double>> coarse_;
  std::vector<std::complex<long double>> fine_;
};

/// Entries of a complex dtype, followed by room for a loop to overrun.
using RootTable = std::vector<std::byte>;

RootTable make_table(DType dtype, int64_t count, FunctionRef<std::complex<double>(int64_t)> entry);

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

struct FourierShape {
  /// Of the complex transform.
  int64_t length;
  Grouping grouping;
  /// Whether its terms are the pairs of a real signal of twice the length.
  bool is_paired;

  friend bool operator==(const FourierShape&, const FourierShape&) = default;
};

/// The tables of a transform. They cost more to make than to use, so they are kept.
struct FourierPlan {
  FourierKernels kernels;
  FourierShape shape;
  std::unique_ptr<const Transform> transform;
  /// For `SweepKernels::untangle`, if the shape is paired.
  RootTable untangling;
};

/// A new plan, or one of the last few that this thread asked for.
std::shared_ptr<const FourierPlan> fourier_plan(const FourierKernels& kernels,
                                                const FourierShape& shape);

}  // namespace tenon::kernels
