#include "ops/nn/token_places.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/number_reader.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {
namespace {

using kernels::NumberReader;
using std::int64_t;

/// An input of the step, whose elements are counted in row-major order.
class Integers {
 public:
  /// Adds the tensor to the inputs.
  Integers(const Tensor& tensor, std::vector<Tensor>& inputs)
      : input_(inputs.size()),
        dtype_(tensor.dtype()),
        elements_(layout_of(tensor), axis_range(0, tensor.shape().size())) {
    inputs.push_back(tensor);
  }

  int64_t at(const Frame& frame, int64_t index) const {
    const std::byte* element = frame.inputs[input_] + elements_.offset(index);
    if (dtype_ == DType::I32) return NumberReader::load<std::int32_t>(element);
    // No length is near this bound, which keeps sums from overflowing.
    constexpr int64_t far = int64_t{1} << 62;
    return std::clamp(NumberReader::load<int64_t>(element), -far, far);
  }

 private:
  std::size_t input_;
  DType dtype_;
  kernels::AxisGroup elements_;
};

/// Its output has a row for each text: the start, the length, and then the positions.
class PlacingStep : public Step {
 public:
  PlacingStep(const TokenCounts& counts, std::vector<Tensor>& inputs)
      : batch_(counts.last_indices.numel()),
        tokens_(counts.tokens),
        most_before_(counts.most_before),
        most_after_(counts.most_after),
        last_indices_(counts.last_indices, inputs),
        longest_(counts.longest, inputs) {
    if (counts.unpadded) unpadded_.emplace(*counts.unpadded, inputs);
    if (counts.position_ids) position_ids_.emplace(*counts.position_ids, inputs);
  }

  void run(const Frame& frame) const override {
    auto* next = reinterpret_cast<int64_t*>(frame.outputs[0]);
    for (int64_t text = 0; text < batch_; ++text) {
      const int64_t length = last_indices_.at(frame, text) + 1;
      const int64_t start = length - count_new(frame, text, length);
      if (length < 0 || length > most_after_ || start > most_before_) {
        reject(
            "seqlens_k gives a text {} tokens, {} of them past, but there is room for {}, {} of "
            "them past",
            length, start, most_after_, most_before_);
      }
      *next++ = start;
      *next++ = length;
      for (int64_t token = 0; token < tokens_; ++token)
        *next++ = position_ids_ ? given_position(frame, text, token) : start + token;
    }
  }

 private:
  int64_t count_new(const Frame& frame, int64_t text, int64_t length) const {
    const int64_t most = std::min(tokens_, length);
    const int64_t count = unpadded_ ? unpadded_->at(frame, text) : most;
    if (unpadded_ && (count < 0 || count > most))
      reject("query_seqlens must be from 0 to {}, not {}", most, count);
    return count;
  }

  int64_t given_position(const Frame& frame, int64_t text, int64_t token) const {
    const bool is_first_prompt = !unpadded_ && longest_.at(frame, 0) == tokens_;
    return is_first_prompt ? position_ids_->at(frame, 0) + token
                           : position_ids_->at(frame, (text * tokens_) + token);
  }

  int64_t batch_;
  int64_t tokens_;
  int64_t most_before_;
  int64_t most_after_;
  Integers last_indices_;
  Integers longest_;
  std::optional<Integers> unpadded_;
  std::optional<Integers> position_ids_;
};

}  // namespace

TokenPlaces place_tokens(const TokenCounts& counts) {
  std::vector<Tensor> inputs;
  auto step = std::make_unique<PlacingStep>(counts, inputs);
  Capability row = table_row(Op::Arange, DType::I64);
  row.engine = Engine::Scalar;
  const Tensor rows = dispatch({.name = {},
                                .row = row,
                                .inputs = inputs,
                                .shape = {counts.last_indices.numel(), 2 + counts.tokens},
                                .kernel = "token_places"},
                               {}, [&](const Signature&) { return StepPointer(std::move(step)); });
  return {rows.select(1, 0), rows.select(1, 1), rows.slice(1, {.start = 2})};
}

}  // namespace tenon::detail
