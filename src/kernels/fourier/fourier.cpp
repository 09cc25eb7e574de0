// A task loads one lane, or a bundle of them, transforms it in scratch, and stores it. A real
// signal of even length is transformed as half as many complex pairs.
#include "kernels/fourier/fourier.hpp"

#include <cstdlib>
#include <cstring>

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/fourier/transform.hpp"

namespace tenon::kernels {
namespace {

/// A longer signal lies in the workspace, and all threads work on it together.
constexpr int64_t most_tile_bytes = (1 << 20) + 4096;

IntList other_axes(const Layout& layout, std::size_t axis) {
  IntList axes;
  for (const int64_t other : layout.memory_order()) {
    if (std::cmp_not_equal(other, axis)) axes.push_back(other);
  }
  return axes;
}

/// Bundling costs a transposition where lanes are contiguous, and saves one where they are not.
Grouping choose_grouping(int64_t length, int64_t lanes, int64_t width, bool are_contiguous) {
  const int64_t terms = working_length(length);
  const bool pays = 2 * lanes >= width && terms <= (are_contiguous ? 512 : 8192);
  return terms < 64 || pays ? Grouping::Bundled : Grouping::Lone;
}

class FourierStep : public Step {
 public:
  FourierStep(const FourierKernels& kernels, const FourierAxis& along, const Layout& input,
              const Layout& output)
      : along_(along),
        dtype_(kernels.dtype),
        is_paired_(along.is_real && along.length % 2 == 0),
        input_(input, other_axes(input, along.axis), {static_cast<int64_t>(along.axis)},
               is_paired_ && is_forward() ? real_dtype(dtype_) : dtype_),
        output_(output, other_axes(input, along.axis), {static_cast<int64_t>(along.axis)},
                is_paired_ && !is_forward() ? real_dtype(dtype_) : dtype_),
        copy_(block_copy(itemsize(dtype_))) {
    const int64_t length = is_paired_ ? along.length / 2 : along.length;
    const Grouping grouping = choose_grouping(length, input_.rows().size(), kernels.bundle_width(),
                                              std::abs(input.strides[along.axis]) == 1);
    plan_ = fourier_plan(kernels, {length, grouping, is_paired_});
    width_ = grouping == Grouping::Lone ? 1 : kernels.bundle_width();
    sweeps_ = grouping == Grouping::Lone ? kernels.lone : kernels.bundled;
    buffer_bytes_ =
        round_up((working_length(length) + 1) * term_bytes(), bundle_bytes) + (2 * bundle_bytes);
  }

  std::size_t workspace_bytes() const override {
    return buffer_bytes_ > most_tile_bytes ? 2 * buffer_bytes_ : 0;
  }

  void run(const Frame& frame) const override {
    const int64_t lanes = input_.rows().size();
    const auto run_bundles = [&](Range bundles) {
      TileScope scope;
      std::byte* memory = workspace_bytes() == 0 ? scope.take(2 * buffer_bytes_) : frame.workspace;
      const Signal signal{memory + bundle_bytes, memory + buffer_bytes_ + bundle_bytes};
      for (int64_t index = bundles.first; index < bundles.end(); ++index) {
        transform(frame, piece(index * width_, width_, lanes), signal);
      }
    };
    if (workspace_bytes() != 0) return run_bundles({0, lanes});
    parallel_for(frame.threads, divide_up(lanes, width_), Cost::of_bytes(2 * buffer_bytes_),
                 run_bundles);
  }

 private:
  bool is_forward() const { return along_.heading == Heading::Forward; }
  int64_t term_bytes() const { return width_ * pitch_of(dtype_); }
  /// Scratch as a matrix of lanes by terms.
  Block by_lane(std::byte* data) const { return dense_block(data, dtype_, width_).transposed(); }

  void transform(const Frame& frame, const Range& lanes, const Signal& signal) const {
    if (!is_paired_) {
      transform_whole(frame, lanes, signal);
    } else if (is_forward()) {
      transform_from_pairs(frame, lanes, signal);
    } else {
      transform_to_pairs(frame, lanes, signal);
    }
  }

  void transform_whole(const Frame& frame, const Range& lanes, Signal signal) const {
    const FourierKernels& kernels = plan_->kernels;
    double scale = along_.scale;
    load_terms(frame, lanes, along_.length, signal.data);
    if (along_.is_real && !is_forward()) {
      // Each term but the first stands for its conjugate too, which doubles the real part.
      make_real(signal.data, 0);
      halve_first_term(signal);
      scale *= 2;
    }
    plan_->transform->run(signal, along_.heading, frame.threads);
    if (along_.is_real && is_forward()) make_real(signal.data, 0);
    if (scale != 1) kernels.scale(signal.data, along_.output_terms() * width_, scale);
    store_terms(frame, lanes, signal.data);
  }

  void transform_from_pairs(const Frame& frame, const Range& lanes, Signal signal) const {
    const int64_t pairs = plan_->shape.length;
    const Region region{lanes, {.count = std::min(along_.length, input_.columns().size())}};
    const Block tile = dense_block(signal.spare, real_dtype(dtype_), along_.length);
    ConstBlock reals = tile;
    if (region.columns.count == along_.length) {
      reals = input_.read(frame.inputs[0], region, tile);
    } else {
      std::memset(tile.data, 0, lanes.count * tile.row_pitch);
      input_.load(frame.inputs[0], region, tile);
    }
    if (lanes.count < width_) std::memset(signal.data, 0, pairs * term_bytes());
    copy_({reals.data, reals.row_pitch, pitch_of(dtype_)}, by_lane(signal.data), lanes.count,
          pairs);
    plan_->transform->run(signal, Heading::Forward, frame.threads);
    std::memcpy(signal.data + (pairs * term_bytes()), signal.data, term_bytes());
    untangle(signal, along_.scale / 2);
    store_terms(frame, lanes, signal.data);
  }

  void transform_to_pairs(const Frame& frame, const Range& lanes, Signal signal) const {
    const int64_t pairs = plan_->shape.length;
    load_terms(frame, lanes, pairs + 1, signal.data);
    make_real(signal.data, 0);
    make_real(signal.data, pairs);
    untangle(signal, along_.scale);
    plan_->transform->run(signal, Heading::Backward, frame.threads);
    const Block tile = dense_block(signal.spare, real_dtype(dtype_), along_.length);
    output_.write(frame.outputs[0], {lanes, {.count = along_.length}}, tile,
                  [&](const Block& reals) {
                    copy_(by_lane(signal.data), {reals.data, reals.row_pitch, pitch_of(dtype_)},
                          lanes.count, pairs);
                  });
  }

  /// Fills `terms` of scratch, with zeros where the input has nothing to give.
  void load_terms(const Frame& frame, const Range& lanes, int64_t terms, std::byte* data) const {
    const int64_t given = std::min(along_.input_terms(), input_.columns().size());
    const int64_t filled = lanes.count == width_ ? given : 0;
    std::memset(data + (filled * term_bytes()), 0, (terms - filled) * term_bytes());
    input_.load(frame.inputs[0], {lanes, {.count = given}}, by_lane(data));
    if (along_.conjugates && !is_forward()) plan_->kernels.conjugate(data, given * width_);
  }

  void store_terms(const Frame& frame, const Range& lanes, std::byte* data) const {
    if (along_.conjugates && is_forward())
      plan_->kernels.conjugate(data, along_.output_terms() * width_);
    output_.store(by_lane(data), frame.outputs[0], {lanes, {.count = along_.output_terms()}});
  }

  void untangle(Signal& signal, double scale) const {
    sweeps_.untangle({signal.data, signal.spare, plan_->untangling.data(), plan_->shape.length + 1,
                      along_.heading},
                     scale);
    std::swap(signal.data, signal.spare);
  }

  void make_real(std::byte* data, int64_t term) const {
    const std::size_t part = itemsize(real_dtype(dtype_));
    for (int64_t lane = 0; lane < width_; ++lane) {
      std::memset(by_lane(data).from(lane, term).data + part, 0, part);
    }
  }

  /// Scaling overruns, so it works on a copy.
  void halve_first_term(const Signal& signal) const {
    std::memcpy(signal.spare, signal.data, term_bytes());
    plan_->kernels.scale(signal.spare, width_, 0.5);
    std::memcpy(signal.data, signal.spare, term_bytes());
  }

  FourierAxis along_;
  DType dtype_;
  bool is_paired_;
  MatrixReader input_;
  MatrixWriter output_;
  BlockCopy copy_;
  std::shared_ptr<const FourierPlan> plan_;
  SweepKernels sweeps_;
  /// The lanes of one task.
  int64_t width_ = 1;
  /// Of each half of a `Signal`, with a margin at both ends.
  int64_t buffer_bytes_ = 0;
};

}  // namespace

StepPointer prepare_fourier(const FourierKernels& kernels, const FourierAxis& along,
                            const Layout& input, const Layout& output) {
  return std::make_unique<FourierStep>(kernels, along, input, output);
}

}  // namespace tenon::kernels
