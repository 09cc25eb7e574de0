// A transposed convolution is a plain one for each phase, with its own part of the filter.
#include <map>

#include "core/execution/sequence.hpp"
#include "core/execution/table.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/conv/phases.hpp"

namespace tenon::kernels {
namespace {

/// Convolves as one product. The pixels of its output may lie apart.
class PackedFilter : public Filter {
 public:
  PackedFilter(const MatrixStack& weights, const std::byte* data, ThreadPool& threads)
      : groups_(weights.batch.size()),
        packed_(std::make_shared<PackedWeights>(table_row(Op::ConvTranspose, weights.dtype),
                                                weights, data, threads)) {}

  StepPointer prepare(FilterCall call) const override {
    Product product{.row = table_row(Op::ConvTranspose, call.image.dtype),
                    .output = image_matrices(call.output, groups_),
                    .packed = packed_,
                    .activator = Activator(call.activation)};
    if (call.has_residual) product.residual = product.output;
    if (call.has_bias) {
      const Layout bias = Layout::contiguous(DType::F32, {call.output.shape[1]});
      product.addend = bias_matrices(bias, groups_, product.output.rows.size());
    }
    return prepare_convolution(call.image, call.window, product);
  }

 private:
  int64_t groups_;
  std::shared_ptr<const PackedWeights> packed_;
};

class TransposedFilter : public Filter {
 public:
  TransposedFilter(const TransposedFilterUse& use, const std::byte* data, ThreadPool& threads)
      : weights_(use.weights), groups_(use.groups) {
    Shape reach{1, 1};
    for (const WindowAxis& axis : use.window) reach.push_back(axis.output);
    for (const Phase& phase :
         phases_of(use.window, weights_, Layout::contiguous(DType::F32, reach))) {
      if (phase.filter.layout.shape.numel() != 0)
        phases_[phase.filter.offset] = pack(phase.filter, data, threads);
    }
    Portion none{weights_};
    none.layout.shape.back() = 0;
    no_taps_ = pack(none, data, threads);
  }

  StepPointer prepare(FilterCall call) const override {
    auto sequence = std::make_unique<Sequence>();
    for (const auto& [window, filter, output] : phases_of(call.window, weights_, call.output)) {
      FilterCall phase = call;
      phase.window = window;
      phase.output = output.layout;
      std::vector<Place> inputs{Place::input(0)};
      if (call.has_residual) inputs.push_back(Place::input(1, output.offset));
      if (call.has_bias) inputs.push_back(Place::input(inputs.size()));
      const Part& part = filter.layout.shape.numel() == 0 ? no_taps_ : phases_.at(filter.offset);
      sequence->add(part->prepare(std::move(phase)), inputs, {Place::output(0, output.offset)});
    }
    return sequence;
  }

 private:
  using Part = std::shared_ptr<const Filter>;

  Part pack(const Portion& part, const std::byte* data, ThreadPool& threads) const {
    data += part.offset;
    const bool is_depthwise = groups_ > 1 && weights_.shape[0] == groups_ && weights_.shape[1] == 1;
    if (Part own = is_depthwise ? depthwise_filter(part.layout, data) : nullptr) return own;
    return std::make_shared<PackedFilter>(transposed_filter_matrices(part.layout, groups_), data,
                                          threads);
  }

  Layout weights_;
  int64_t groups_;
  /// By the offset of a phase's first tap.
  std::map<std::ptrdiff_t, Part> phases_;
  Part no_taps_;
};

}  // namespace

std::shared_ptr<const Filter> transposed_filter(const TransposedFilterUse& use,
                                                const std::byte* data, ThreadPool& threads) {
  return std::make_shared<TransposedFilter>(use, data, threads);
}

}  // namespace tenon::kernels
