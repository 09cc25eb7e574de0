// A transposed convolution is a plain one for each phase, with its own part of the filter.
#include <map>

#include "core/sequence.hpp"
#include "core/table.hpp"
#include "kernels/filter/filter.hpp"
#include "kernels/product/convolution.hpp"
#include "kernels/window/phases.hpp"

namespace tenon::kernels {
namespace {

class TransposedFilter : public Filter {
 public:
  TransposedFilter(const TransposedFilterUse& use, const std::byte* data, ThreadPool& threads)
      : weights_(use.weights), groups_(use.groups) {
    Shape reach{1, 1};
    for (const WindowAxis& axis : use.window) reach.push_back(axis.output);
    for (const Phase& phase :
         phases_of(use.window, weights_, Layout::contiguous(DType::F32, reach))) {
      if (phase.filter.layout.shape.numel() != 0)
        packed_[phase.filter.offset] = pack(phase.filter, data, threads);
    }
    Portion none{weights_};
    none.layout.shape.back() = 0;
    no_taps_ = pack(none, data, threads);
  }

  StepPointer prepare(FilterCall call) const override {
    auto sequence = std::make_unique<Sequence>();
    const Layout bias = Layout::contiguous(DType::F32, {call.output.shape[1]});
    for (const auto& [window, filter, output] : phases_of(call.window, weights_, call.output)) {
      Product product{
          .row = row_,
          .output = image_matrices(output.layout, groups_),
          .packed = filter.layout.shape.numel() == 0 ? no_taps_ : packed_.at(filter.offset),
          .activator = Activator(call.activation)};
      std::vector<Place> inputs{Place::input(0)};
      if (call.has_residual) {
        product.residual = product.output;
        inputs.push_back(Place::input(1, output.offset));
      }
      if (call.has_bias) {
        product.addend = bias_matrices(bias, groups_, product.output.rows.size());
        inputs.push_back(Place::input(inputs.size()));
      }
      sequence->add(prepare_convolution(call.image, window, product), inputs,
                    {Place::output(0, output.offset)});
    }
    return sequence;
  }

 private:
  using Packed = std::shared_ptr<const PackedWeights>;

  Packed pack(const Portion& part, const std::byte* data, ThreadPool& threads) const {
    return std::make_shared<PackedWeights>(row_, transposed_filter_matrices(part.layout, groups_),
                                           data + part.offset, threads);
  }

  Layout weights_;
  const Capability& row_ = table_row(Op::ConvTranspose, weights_.dtype);
  int64_t groups_;
  /// By the offset of a phase's first tap.
  std::map<std::ptrdiff_t, Packed> packed_;
  Packed no_taps_;
};

}  // namespace

std::shared_ptr<const Filter> transposed_filter(const TransposedFilterUse& use,
                                                const std::byte* data, ThreadPool& threads) {
  return std::make_shared<TransposedFilter>(use, data, threads);
}

}  // namespace tenon::kernels
