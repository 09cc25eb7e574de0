#include "kernels/experts/mixture.hpp"

#include <cstring>
#include <numeric>

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/elementwise/code.hpp"
#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

using Value = ElementwiseCode::Value;
constexpr DType f32 = DType::F32;

Value apply(ElementwiseCode& code, Op op, std::initializer_list<Value> operands) {
  return code.apply(row_kernels(op, f32).apply, operands, f32, op);
}

/// The activation of the first layer's sums, for each height up to a given one.
class ActivationSteps {
 public:
  ActivationSteps(const Mixture& mixture, std::size_t last_height) {
    const auto* gated = std::get_if<SwiGlu>(&mixture.activation);
    const int64_t width = mixture.second->depth();
    if (gated != nullptr) {
      numbers_ = {gated->alpha, gated->beta, -gated->limit, gated->limit};
      up_offset_ = (gated->is_interleaved ? 1 : width) * pitch_of(f32);
    }
    const Strides strides{mixture.first->columns(),
                          gated != nullptr && gated->is_interleaved ? 2 : 1};
    for (const int64_t height : std::span(expert_heights).first(last_height + 1)) {
      std::vector<Layout> inputs(2, {f32, {height, width}, strides});
      inputs.resize(input_count, Layout::contiguous(f32, {}));
      steps_.push_back(prepare_elementwise(code_of(mixture.activation), inputs,
                                           Layout::contiguous(f32, {height, width})));
    }
  }

  void run(std::size_t height, const std::byte* sums, std::byte* result,
           ThreadPool& threads) const {
    std::array<const std::byte*, input_count> inputs{sums, sums + up_offset_};
    for (std::size_t index = 0; index < numbers_.size(); ++index)
      inputs[Alpha + index] = reinterpret_cast<const std::byte*>(&numbers_[index]);
    steps_[height]->run({inputs, {&result, 1}, nullptr, threads});
  }

 private:
  enum Input : std::uint8_t { Gate, Up, Alpha, Beta, Low, High };
  static constexpr std::size_t input_count = 6;

  static ElementwiseCode code_of(const ExpertActivation& activation) {
    ElementwiseCode code;
    const auto load = [&](Input input) { return code.load(input, f32); };
    const Value sums = load(Gate);
    if (std::holds_alternative<Op>(activation)) {
      apply(code, std::get<Op>(activation), {sums});
    } else if (const auto* kind = std::get_if<ActivationKind>(&activation)) {
      code.apply(activation_row_kernel(*kind), {&sums, 1}, f32);
    } else {
      const Value high = load(High);
      const Value gate = apply(code, Op::Minimum, {sums, high});
      const Value scaled = apply(code, Op::Mul, {gate, load(Alpha)});
      const Value open =
          code.apply(activation_row_kernel(ActivationKind::Sigmoid), {&scaled, 1}, f32);
      const Value up = apply(code, Op::Clamp, {load(Up), load(Low), high});
      apply(code, Op::Mul,
            {apply(code, Op::Mul, {gate, open}), apply(code, Op::Add, {up, load(Beta)})});
    }
    return code;
  }

  std::array<float, 4> numbers_ = {};
  std::ptrdiff_t up_offset_ = 0;
  std::vector<StepPointer> steps_;
};

/// Adds a row times a number to its output.
StepPointer prepare_weighted_sum(int64_t width) {
  const Layout row = Layout::contiguous(f32, {width});
  return prepare_elementwise(
      ElementwiseCode::of(row_kernels(Op::Mul, f32).apply, std::array{f32, f32}, f32, Op::Mul),
      std::array{row, Layout::contiguous(f32, {})}, row, Write::Accumulate);
}

class MixtureStep : public Step {
 public:
  explicit MixtureStep(Mixture mixture)
      : layer_(std::move(mixture)),
        last_height_(expert_height_for(std::min(layer_.tokens, expert_heights.back()))),
        row_bytes_(layer_.first->depth() * pitch_of(f32)),
        weighted_sum_(prepare_weighted_sum(layer_.first->depth())) {
    if (!std::holds_alternative<std::monostate>(layer_.activation))
      activation_.emplace(layer_, last_height_);
    const auto rows_of = [&](int64_t width) {
      return dense_bytes(f32, {expert_heights[last_height_], width});
    };
    const std::array sizes{
        dense_bytes(DType::I64, {layer_.experts + 1}),
        dense_bytes(DType::I64, {layer_.tokens, layer_.chosen}),
        rows_of(layer_.first->depth()),
        rows_of(layer_.first->columns()),
        rows_of(layer_.second->depth()),
        std::max(layer_.first->workspace_bytes(), layer_.second->workspace_bytes())};
    for (std::size_t area = 0; area < sizes.size(); ++area)
      offsets_[area + 1] = offsets_[area] + aligned_size(sizes[area]);
  }

  std::size_t workspace_bytes() const override { return offsets_.back(); }
  KernelChoice kernel() const override { return {"experts"}; }
  double operations() const override {
    return 2 * static_cast<double>(layer_.tokens * layer_.chosen) *
           static_cast<double>(layer_.first->depth() *
                               (layer_.first->columns() + layer_.second->depth()));
  }

  void run(const Frame& frame) const override {
    std::memset(frame.outputs[0], 0, layer_.tokens * row_bytes_);
    auto* ends = reinterpret_cast<int64_t*>(area(frame, Ends));
    auto* routes = reinterpret_cast<int64_t*>(area(frame, Routes));
    sort_routes(reinterpret_cast<const int64_t*>(frame.inputs[1]), ends, routes);
    for (int64_t expert = 0, first = 0; expert < layer_.experts; first = ends[expert++]) {
      const int64_t band = even_block(ends[expert] - first, expert_heights.back(), 1);
      for (; first < ends[expert]; first += band)
        run_expert(frame, expert, {routes + first, routes + std::min(first + band, ends[expert])});
    }
  }

 private:
  enum Area : std::uint8_t { Ends, Routes, Rows, Sums, Activated, Products, Count };

  std::byte* area(const Frame& frame, Area which) const {
    return frame.workspace + offsets_[which];
  }

  /// A counting sort by expert. A route is a position in `choices`.
  void sort_routes(const int64_t* choices, int64_t* ends, int64_t* routes) const {
    const int64_t count = layer_.tokens * layer_.chosen;
    std::fill_n(ends, layer_.experts + 1, 0);
    for (int64_t route = 0; route < count; ++route) ++ends[choices[route] + 1];
    std::partial_sum(ends, ends + layer_.experts, ends);
    for (int64_t route = 0; route < count; ++route) routes[ends[choices[route]]++] = route;
  }

  /// Calls `work(row, route, offset)`, with the offset in bytes of the route's token.
  template <class Work>
  void for_each_route(const Frame& frame, std::span<const int64_t> routes, const Work& work) const {
    parallel_for_each(frame.threads, std::ssize(routes), Cost::of_bytes(2 * row_bytes_),
                      [&](int64_t index) {
                        work(area(frame, Rows) + (index * row_bytes_), routes[index],
                             routes[index] / layer_.chosen * row_bytes_);
                      });
  }

  void run_expert(const Frame& frame, int64_t expert, std::span<const int64_t> routes) const {
    check_stop();
    const int64_t count = std::ssize(routes);
    const std::size_t height = expert_height_for(count);
    std::byte* rows = area(frame, Rows);
    for_each_route(frame, routes, [&](std::byte* row, int64_t /*route*/, int64_t offset) {
      std::memcpy(row, frame.inputs[0] + offset, row_bytes_);
    });
    std::memset(rows + (count * row_bytes_), 0, (expert_heights[height] - count) * row_bytes_);

    const auto weights = frame.inputs.subspan(3);
    std::byte* inner = area(frame, Sums);
    layer_.first->multiply(expert, height, rows,
                           {weights, {&inner, 1}, area(frame, Products), frame.threads});
    if (activation_) {
      activation_->run(height, inner, area(frame, Activated), frame.threads);
      inner = area(frame, Activated);
    }
    layer_.second->multiply(expert, height, inner,
                            {weights.subspan(layer_.first->input_count()),
                             {&rows, 1},
                             area(frame, Products),
                             frame.threads});

    ThreadPool alone(1);
    for_each_route(frame, routes, [&](const std::byte* row, int64_t route, int64_t offset) {
      std::byte* total = frame.outputs[0] + offset;
      const std::array operands{row, frame.inputs[2] + (route * pitch_of(f32))};
      weighted_sum_->run({operands, {&total, 1}, nullptr, alone});
    });
  }

  Mixture layer_;
  std::size_t last_height_;
  int64_t row_bytes_;
  StepPointer weighted_sum_;
  std::optional<ActivationSteps> activation_;
  std::array<std::size_t, Count + 1> offsets_ = {};
};

}  // namespace

StepPointer prepare_mixture(Mixture mixture) {
  return std::make_unique<MixtureStep>(std::move(mixture));
}

}  // namespace tenon::kernels
