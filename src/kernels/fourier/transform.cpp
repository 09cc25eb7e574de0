// Vectors always run across the signals of a bundle, so every pass of every radix fills them. A
// lone signal is folded into a matrix, whose columns make the bundles.
#include "kernels/fourier/transform.hpp"

#include <bit>
#include <cstring>
#include <numbers>

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/access/transfer.hpp"

namespace tenon::kernels {

Roots::Roots(int64_t order)
    : order_(order),
      fine_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(order))) / 2) {
  const long double angle = 2 * std::numbers::pi_v<long double> / static_cast<long double>(order);
  const auto root = [&](int64_t power) {
    return std::polar(1.0L, angle * static_cast<long double>(power));
  };
  const int64_t step = int64_t{1} << fine_bits_;
  for (int64_t power = 0; power < step; ++power) fine_.push_back(root(power));
  for (int64_t power = 0; power < order; power += step) coarse_.push_back(root(power));
}

std::complex<double> Roots::operator()(int64_t power) const {
  static constexpr std::array<std::complex<double>, 4> on_axes{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  power %= order_;
  if (4 * power % order_ == 0) return on_axes[4 * power / order_];
  return std::complex<double>(coarse_[power >> fine_bits_] * fine_[power & (fine_.size() - 1)]);
}

RootTable make_table(DType dtype, int64_t count, FunctionRef<std::complex<double>(int64_t)> entry) {
  RootTable table((count * pitch_of(dtype)) + bundle_bytes);
  for (int64_t index = 0; index < count; ++index) {
    const std::complex<double> wide = entry(index);
    const std::complex<float> narrow(wide);
    if (dtype == DType::C64) {
      std::memcpy(&table[index * sizeof(narrow)], &narrow, sizeof(narrow));
    } else {
      std::memcpy(&table[index * sizeof(wide)], &wide, sizeof(wide));
    }
  }
  return table;
}

namespace {

/// Two bundles of this length fit a thread's arena.
constexpr int64_t longest_column = 30000;
/// Past this, a twiddle for every term costs more to make and to fetch than a second product does.
constexpr int64_t longest_unfactored = 1 << 18;

bool has_only_small_factors(int64_t length) {
  for (int64_t factor = 2; factor <= greatest_radix; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

int64_t next_radix(int64_t length) {
  // Two passes of four are faster than one of eight and one of two.
  if (length % 8 == 0 && length % 32 != 16) return 8;
  if (length % 4 == 0) return 4;
  int64_t radix = 2;
  while (length % radix != 0) ++radix;
  return radix;
}

/// Stockham's algorithm on a bundle, whose length has only small factors.
class BundleTransform : public Transform {
 public:
  BundleTransform(const FourierKernels& kernels, int64_t length)
      : kernels_(kernels), length_(length) {
    const Roots roots(length);
    for (int64_t run = 1; run < length; run *= passes_.back().radix) {
      const int64_t radix = next_radix(length / run);
      const int64_t groups = length / run / radix;
      tables_.push_back(make_table(kernels.dtype, 1 + (groups * (radix - 1)), [&](int64_t index) {
        if (index < radix) return roots(index * groups * run);
        const int64_t group = (index - 1) / (radix - 1);
        return roots(group * (index - (group * (radix - 1))) * run);
      }));
      passes_.push_back({radix, groups, run, tables_.back().data()});
    }
  }

  int64_t length() const { return length_; }

  void run(Signal& signal, Heading heading, ThreadPool& /*threads*/) const override {
    for (const ButterflyPass& pass : passes_) {
      kernels_.pass(pass, signal.data, signal.spare, heading);
      std::swap(signal.data, signal.spare);
    }
  }

 private:
  FourierKernels kernels_;
  int64_t length_;
  std::vector<RootTable> tables_;
  std::vector<ButterflyPass> passes_;
};

/// The height of the squarest matrix of `length` terms.
int64_t folded_height(int64_t length) {
  int64_t height = 1;
  for (int64_t side = 2; side <= longest_column && side * side <= length; ++side) {
    if (length % side == 0) height = side;
  }
  if (length / height > longest_column) {
    fail(ErrorCode::LimitExceeded, "a transform of {} terms is too long", length);
  }
  return height;
}

/// A lone signal as a matrix: transforms the columns, twiddles, transposes, and transforms the
/// columns again. Each half passes through memory once.
class FoldedTransform : public Transform {
 public:
  FoldedTransform(const FourierKernels& kernels, int64_t length)
      : kernels_(kernels),
        copy_(block_copy(itemsize(kernels.dtype))),
        down_(kernels, folded_height(length)),
        across_(kernels, length / down_.length()) {
    const Roots roots(length);
    const int64_t width = kernels.bundle_width();
    const int64_t height = down_.length();
    const int64_t bundles = divide_up(across_.length(), width);
    const bool is_factored = length > longest_unfactored;
    const int64_t count = (is_factored ? 1 : bundles) * height * width;
    twiddles_ = make_table(kernels.dtype, count, [&](int64_t index) {
      const int64_t bundle_row = index / width;
      return roots((bundle_row % height) * ((bundle_row / height * width) + (index % width)));
    });
    if (!is_factored) return;
    shared_twiddles_ = make_table(kernels.dtype, bundles * height, [&](int64_t index) {
      return roots((index % height) * (index / height * width));
    });
  }

  void run(Signal& signal, Heading heading, ThreadPool& threads) const override {
    const int64_t height = down_.length();
    const Block matrix = dense_block(signal.data, kernels_.dtype, across_.length());
    const Block turned = dense_block(signal.spare, kernels_.dtype, height);
    transform_columns(down_, matrix, heading, threads, [&](const Block& bundle, Range columns) {
      twiddle(bundle, columns.first, heading);
      copy_(bundle.transposed(), turned.from(columns.first, 0), columns.count, height);
    });
    transform_columns(across_, turned, heading, threads, [&](const Block& bundle, Range columns) {
      const Block result = dense_block(signal.data, kernels_.dtype, height);
      copy_(bundle, result.from(0, columns.first), across_.length(), columns.count);
    });
  }

 private:
  void twiddle(const Block& bundle, int64_t column, Heading heading) const {
    const int64_t height = down_.length();
    const int64_t width = kernels_.bundle_width();
    const int64_t offset = column * height * bundle.column_pitch;
    const std::byte* own = &twiddles_[shared_twiddles_ ? 0 : offset];
    kernels_.lone.multiply({bundle.data, bundle.data, own, height * width, heading});
    if (!shared_twiddles_) return;
    kernels_.bundled.multiply(
        {bundle.data, bundle.data, &(*shared_twiddles_)[offset / width], height, heading});
  }

  void transform_columns(const BundleTransform& transform, const Block& matrix, Heading heading,
                         ThreadPool& threads, FunctionRef<void(const Block&, Range)> take) const {
    const int64_t rows = transform.length();
    const int64_t total = matrix.row_pitch / matrix.column_pitch;
    const int64_t width = kernels_.bundle_width();
    parallel_for(threads, divide_up(total, width), Cost::of_bytes(rows * bundle_bytes),
                 [&](Range bundles) {
                   TileScope scope;
                   Signal bundle{scope.take(rows * bundle_bytes), scope.take(rows * bundle_bytes)};
                   for (int64_t index = bundles.first; index < bundles.end(); ++index) {
                     const Range columns = piece(index * width, width, total);
                     if (columns.count < width) std::memset(bundle.data, 0, rows * bundle_bytes);
                     copy_(matrix.from(0, columns.first),
                           dense_block(bundle.data, kernels_.dtype, width), rows, columns.count);
                     transform.run(bundle, heading, threads);
                     take(dense_block(bundle.data, kernels_.dtype, width), columns);
                   }
                 });
  }

  FourierKernels kernels_;
  BlockCopy copy_;
  BundleTransform down_;
  BundleTransform across_;
  /// Bundle by bundle.
  RootTable twiddles_;
  /// A long signal has only the first bundle's above. These turn them into each bundle's, row by
  /// row.
  std::optional<RootTable> shared_twiddles_;
};

/// Bluestein's algorithm: a transform of any length is a convolution with a chirp, which may be
/// padded to a convenient length.
class ChirpTransform : public Transform {
 public:
  ChirpTransform(const FourierKernels& kernels, int64_t length, Grouping grouping)
      : sweeps_(grouping == Grouping::Lone ? kernels.lone : kernels.bundled),
        term_bytes_(grouping == Grouping::Lone ? pitch_of(kernels.dtype) : bundle_bytes),
        length_(length),
        padded_(working_length(length)),
        inner_(make_transform(kernels, padded_, grouping)) {
    const Roots roots(2 * length);
    chirp_ = make_table(kernels.dtype, length, [&](int64_t term) { return roots(term * term); });
    filter_ = make_table(kernels.dtype, padded_, [&](int64_t term) {
      const int64_t distance = std::min(term, padded_ - term);
      return distance < length ? roots(distance * distance) / static_cast<double>(padded_) : 0;
    });
    RootTable spare(filter_.size());
    Signal filter{filter_.data(), spare.data()};
    ThreadPool caller(1);
    if (grouping == Grouping::Lone) {
      inner_->run(filter, Heading::Forward, caller);
    } else {
      FoldedTransform(kernels, padded_).run(filter, Heading::Forward, caller);
    }
  }

  void run(Signal& signal, Heading heading, ThreadPool& threads) const override {
    sweeps_.multiply({signal.data, signal.data, chirp_.data(), length_, heading});
    std::memset(signal.data + (length_ * term_bytes_), 0, (padded_ - length_) * term_bytes_);
    inner_->run(signal, heading, threads);
    sweeps_.multiply({signal.data, signal.data, filter_.data(), padded_, opposite(heading)});
    inner_->run(signal, opposite(heading), threads);
    sweeps_.multiply({signal.data, signal.data, chirp_.data(), length_, heading});
  }

 private:
  SweepKernels sweeps_;
  int64_t term_bytes_;
  int64_t length_;
  int64_t padded_;
  std::unique_ptr<const Transform> inner_;
  RootTable chirp_;
  /// The spectrum of the chirp.
  RootTable filter_;
};

using PlanPointer = std::shared_ptr<const FourierPlan>;

constexpr std::size_t most_kept_plans = 16;
constexpr int64_t most_kept_terms = int64_t{1} << 22;

PlanPointer make_plan(const FourierKernels& kernels, const FourierShape& shape) {
  FourierPlan plan{kernels, shape, make_transform(kernels, shape.length, shape.grouping), {}};
  if (shape.is_paired) {
    const Roots roots(2 * shape.length);
    plan.untangling =
        make_table(kernels.dtype, shape.length + 1, [&](int64_t term) { return roots(term); });
  }
  return std::make_shared<const FourierPlan>(std::move(plan));
}

/// The newest come first.
void drop_oldest(std::vector<PlanPointer>& plans) {
  std::size_t kept = 0;
  for (int64_t terms = 0; kept < std::min(plans.size(), most_kept_plans); ++kept) {
    terms += working_length(plans[kept]->shape.length);
    if (terms > most_kept_terms) break;
  }
  plans.resize(kept);
}

}  // namespace

int64_t working_length(int64_t length) {
  if (has_only_small_factors(length)) return length;
  const int64_t least = checked_multiply(length, 4) / 2;
  int64_t best = 2 * least;
  for (const int64_t odd : {1, 3, 5, 7, 9, 15, 25, 27, 45}) {
    const auto twos = std::bit_ceil(static_cast<std::uint64_t>(divide_up(least, odd)));
    best = std::min(best, odd * static_cast<int64_t>(twos));
  }
  return best;
}

std::unique_ptr<const Transform> make_transform(const FourierKernels& kernels, int64_t length,
                                                Grouping grouping) {
  if (!has_only_small_factors(length)) {
    return std::make_unique<ChirpTransform>(kernels, length, grouping);
  }
  if (grouping == Grouping::Lone) return std::make_unique<FoldedTransform>(kernels, length);
  return std::make_unique<BundleTransform>(kernels, length);
}

PlanPointer fourier_plan(const FourierKernels& kernels, const FourierShape& shape) {
  thread_local std::vector<PlanPointer> recent;
  const auto found = std::ranges::find_if(recent, [&](const PlanPointer& plan) {
    return plan->kernels.pass == kernels.pass && plan->shape == shape;
  });
  if (found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  PlanPointer plan = make_plan(kernels, shape);
  if (working_length(shape.length) <= most_kept_terms) {
    recent.insert(recent.begin(), plan);
    drop_oldest(recent);
  }
  return plan;
}

}  // namespace tenon::kernels
