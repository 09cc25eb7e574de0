#include "kernels/random/draw.hpp"

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {
namespace {

constexpr Cost draw_cost = Cost::of_bytes(8);

DType drawn_dtype(const Draw& draw) {
  return sampled_dtype(draw.row.op, draw.row.dtype);
}

int64_t elements_in_a_block(const Draw& draw) {
  if (draw.row.op == Op::RandomBernoulli) return 2;
  return draw.distribution.is_wide() ? 1 : philox_block_bytes / pitch_of(drawn_dtype(draw));
}

class Sampler {
 public:
  explicit Sampler(const Draw& draw)
      : philox_(philox_kernel()),
        sample_(sample_kernel(draw.row.op, draw.row.dtype)),
        distribution_(draw.distribution),
        state_(draw.state),
        counts_streams_(draw.streams != nullptr),
        block_elements_(elements_in_a_block(draw)) {}

  /// The range is a chunk, and so starts with a block.
  void operator()(const Frame& frame, const Range& range, void* out,
                  const double* probabilities = nullptr) const {
    PhiloxState state = state_;
    if (counts_streams_) state.stream = *reinterpret_cast<const std::uint64_t*>(frame.inputs[1]);
    state.position += range.first / block_elements_;
    const int64_t blocks = divide_up(range.count, block_elements_);
    TileScope scope;
    std::byte* bits = scope.take((blocks * philox_block_bytes) + philox_slack_bytes);
    philox_(state, blocks, bits);
    sample_(distribution_, {bits, probabilities, range, out});
  }

 private:
  PhiloxKernel philox_;
  SampleKernel sample_;
  Distribution distribution_;
  PhiloxState state_;
  bool counts_streams_;
  int64_t block_elements_;
};

class BernoulliStep : public FillStep {
 public:
  BernoulliStep(const Draw& draw, const Layout& probabilities, const Layout& output)
      : FillStep(output, drawn_dtype(draw), draw_cost),
        sampler_(draw),
        given_(probabilities, DType::F64),
        broadcast_(probabilities.broadcast_to(output.shape), DType::F64) {}

  void run(const Frame& frame) const override {
    parallel_chunks(frame.threads, given_.size(), default_chunk, Cost::of_bytes(4),
                    [&](Range range) { check(frame, range); });
    FillStep::run(frame);
  }

 private:
  void check(const Frame& frame, const Range& range) const {
    TileScope scope;
    for (const double value : given_.read<double>(frame.inputs[0], range, scope)) {
      if (!(value >= 0 && value <= 1)) reject("the probability {} is not from 0 to 1", value);
    }
  }

  void fill(const Frame& frame, const Range& range, std::byte* out) const override {
    TileScope scope;
    sampler_(frame, range, out, broadcast_.read<double>(frame.inputs[0], range, scope).data());
  }

  Sampler sampler_;
  FlatReader given_;
  FlatReader broadcast_;
};

/// Any swap may reach any earlier element, so one thread works on all of them in i64.
class PermutationStep : public Step {
 public:
  PermutationStep(const Draw& draw, const Layout& output)
      : sampler_(draw), writer_(output, drawn_dtype(draw)) {}

  std::size_t workspace_bytes() const override { return writer_.tile_bytes(writer_.size()); }

  void run(const Frame& frame) const override {
    const int64_t count = writer_.size();
    writer_.write(frame.outputs[0], {.count = count}, frame.workspace, [&](std::byte* numbers) {
      for (int64_t first = 0; first < count; first += FillStep::default_chunk) {
        sampler_(frame, piece(first, FillStep::default_chunk, count),
                 numbers + (first * sizeof(int64_t)));
      }
    });
  }

 private:
  Sampler sampler_;
  FlatWriter writer_;
};

StepPointer prepare_fill(const Draw& draw, std::span<const Layout> inputs, const Layout& output) {
  if (draw.row.op == Op::RandomBernoulli)
    return std::make_unique<BernoulliStep>(draw, inputs[0], output);
  if (draw.row.op == Op::RandomPermutation) return std::make_unique<PermutationStep>(draw, output);
  const auto fill = [sampler = Sampler(draw)](const Frame& frame, const Range& range,
                                              std::byte* out) { sampler(frame, range, out); };
  return fill_step_of(fill, output, drawn_dtype(draw), draw_cost);
}

/// Gives a draw its stream, as a second input.
class NextStreamStep : public Step {
 public:
  NextStreamStep(StepPointer draw, StreamCounter streams)
      : draw_(std::move(draw)), streams_(std::move(streams)) {}

  std::size_t workspace_bytes() const override { return draw_->workspace_bytes(); }

  void run(const Frame& frame) const override {
    const std::uint64_t stream = streams_->fetch_add(1);
    const std::array inputs{frame.inputs.empty() ? nullptr : frame.inputs[0],
                            reinterpret_cast<const std::byte*>(&stream)};
    draw_->run({inputs, frame.outputs, frame.workspace, frame.threads});
  }

 private:
  StepPointer draw_;
  StreamCounter streams_;
};

}  // namespace

int64_t Draw::blocks(int64_t count) const {
  return divide_up(count, elements_in_a_block(*this));
}

StepPointer prepare_draw(const Draw& draw, std::span<const Layout> inputs, const Layout& output) {
  StepPointer fill = prepare_fill(draw, inputs, output);
  if (!draw.streams) return fill;
  return std::make_unique<NextStreamStep>(std::move(fill), draw.streams);
}

}  // namespace tenon::kernels
