// Each share of the elements is counted in a table of its own. The shares follow from the sizes
// alone, so weights are summed in one order on any number of threads.
#include <cmath>

#include "core/parallel/stop.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/binning/binning.hpp"
#include "kernels/binning/breakpoints.hpp"

namespace tenon::kernels {
namespace {

/// `Locate` gives the bin of an `Element`, counted from 1. What is in none gives 0, or one past
/// the last.
template <class Element, class Total, class Locate>
class CountStep : public Step {
 public:
  CountStep(std::span<const Layout> inputs, Locate locate, const Layout& output)
      : x_(inputs.front(), dtype_of<Element>),
        weights_(inputs.back(), DType::F64),
        result_(output, {}, {0}, dtype_of<Total>),
        locate_(std::move(locate)),
        width_(output.shape[0] + 2),
        shares_(std::clamp<int64_t>(x_.size() / std::max<int64_t>(16 * chunk, 8 * width_), 1, 16)) {
  }

  std::size_t workspace_bytes() const override { return shares_ * pitch() * sizeof(Total); }

  void run(const Frame& frame) const override {
    auto* tables = reinterpret_cast<Total*>(frame.workspace);
    const int64_t length = divide_up(x_.size(), shares_);
    parallel_for_each(frame.threads, shares_, Cost::of_scalar_steps(3 * length),
                      [&](int64_t share) {
                        Total* table = tables + (share * pitch());
                        std::fill_n(table, width_, 0);
                        const int64_t end = std::min((share + 1) * length, x_.size());
                        for (int64_t first = share * length; first < end; first += chunk) {
                          check_stop();
                          count(frame, piece(first, chunk, end), table);
                        }
                      });
    for (int64_t share = 1; share < shares_; ++share)
      std::transform(tables, tables + width_, tables + (share * pitch()), tables, std::plus());
    result_.store({reinterpret_cast<std::byte*>(tables + 1), 0, sizeof(Total)}, frame.outputs[0],
                  {{.count = 1}, {.count = width_ - 2}});
  }

 private:
  static constexpr int64_t chunk = 2048;

  /// No two tables share a cache line.
  int64_t pitch() const { return round_up(width_, 16); }

  void count(const Frame& frame, Range range, Total* __restrict table) const {
    TileScope scope;
    const std::span x = x_.read<Element>(frame.inputs[0], range, scope);
    if constexpr (std::is_integral_v<Total>) {
      for (const Element element : x) ++table[locate_(element)];
    } else {
      const double* weight = weights_.read<double>(frame.inputs[1], range, scope).data();
      for (const Element element : x) table[locate_(element)] += *weight++;
    }
  }

  FlatReader x_;
  FlatReader weights_;
  MatrixWriter result_;
  Locate locate_;
  int64_t width_;
  int64_t shares_;
};

template <class Element, class Locate>
StepPointer prepare_count(std::span<const Layout> inputs, Locate locate, const Layout& output) {
  if (inputs.size() == 1)
    return std::make_unique<CountStep<Element, int64_t, Locate>>(inputs, std::move(locate), output);
  return std::make_unique<CountStep<Element, double, Locate>>(inputs, std::move(locate), output);
}

}  // namespace

StepPointer prepare_histogram(std::span<const Layout> inputs, std::vector<double> edges,
                              const Layout& output) {
  // The last bin holds its upper edge.
  if (edges.back() == HUGE_VAL) {
    edges.pop_back();
  } else {
    edges.back() = std::nextafter(edges.back(), HUGE_VAL);
  }
  auto locate = [points = Breakpoints(std::move(edges))](double x) {
    return points.count_up_to(x);
  };
  return prepare_count<double>(inputs, std::move(locate), output);
}

StepPointer prepare_bincount(std::span<const Layout> inputs, const Layout& output) {
  const auto locate = [bins = static_cast<std::uint64_t>(output.shape[0])](std::uint64_t x) {
    return std::min(x, bins) + 1;
  };
  return prepare_count<int64_t>(inputs, locate, output);
}

}  // namespace tenon::kernels
