#include "ops/dispatch/reference_call.hpp"

#include "core/execution/copy_counter.hpp"
#include "core/tensor/context.hpp"
#include "tenon/capability.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/reference.hpp"

namespace tenon {

class ReferenceScope::Installed : public detail::Context {
 public:
  bool is_reference() const override { return true; }
  void execute(detail::DispatchedStep /*step*/, std::span<const Tensor> /*inputs*/,
               std::span<const Tensor> /*outputs*/) override {
    detail::fail(ErrorCode::Unsupported, "the reference backend has no code for this");
  }

 private:
  Scope scope_{*this};
};

ReferenceScope::ReferenceScope() : installed_(std::make_unique<Installed>()) {}
ReferenceScope::~ReferenceScope() = default;

namespace detail {
namespace {

using namespace reference;

Walk walk_of(const Tensor& tensor) {
  return tensor.is_contiguous() ? Walk({tensor.numel()}, {1})
                                : Walk(tensor.shape(), tensor.strides());
}

Source source_of(const Tensor& tensor) {
  return {tensor.dtype(), tensor.shape(), [tensor, walk = walk_of(tensor)](int64_t position) {
            check_stop();
            return read_element(TensorAccess::data(tensor), walk(position), tensor.dtype());
          }};
}

/// The fallback copy that the table announces for a storage dtype.
Tensor readable(const Tensor& input, const Capability& row) {
  const DType usable = arithmetic_dtype(input.dtype());
  if (input.dtype() == usable || (input.dtype() == row.dtype && !row.via)) return input;
  count_copies(1, dense_bytes(usable, input.shape()),
               fmt::format("{} takes a copy in {}", input.dtype(), usable));
  return input.to(usable);
}

Number sum_in(DType dtype, Number first, Number second) {
  if (!is_integer(dtype)) return first + second;
  return wrapped(static_cast<Integer>(first.real()) + static_cast<Integer>(second.real()), dtype);
}

void write_results(const Request& request, Sources inputs, const Output& output,
                   Reference routine) {
  const Tensor& tensor = *output.tensor();
  const DType dtype = tensor.dtype();
  std::byte* const data = TensorAccess::data(tensor);
  const Walk walk = walk_of(tensor);
  // A result is added before it is narrowed to a storage dtype, as on the CPU.
  const DType result = output.accumulates() && request.row.via
                           ? arithmetic_dtype(request.row.output)
                           : request.row.output;
  routine(inputs, [&](int64_t position, Number exact) {
    check_stop();
    Number value = stored(exact, result);
    if (dtype != request.row.output) value = converted(value, result, dtype);
    if (output.accumulates())
      value = stored(sum_in(dtype, value, read_element(data, walk(position), dtype)), dtype);
    write_element(data, walk(position), dtype, value);
  });
  // The last byte of a packed tensor has no stray bits.
  for (int64_t spare = walk.size(); spare * info(dtype).bits % 8 != 0; ++spare)
    write_element(data, spare, dtype, 0);
}

}  // namespace

void run_reference(const Request& request, const Output& output, bool overlaps_input,
                   const std::optional<Reference>& routine) {
  require(request.row.op, request.row.dtype, Mode::Result, run_time_reference_table());
  if (!routine) fail(ErrorCode::Unsupported, "the reference backend has no code for this");
  const Capability& row = run_time_reference_table().row(request.row.op, request.row.dtype);
  std::vector<Source> inputs;
  for (const Tensor& input : request.inputs) inputs.push_back(source_of(readable(input, row)));
  if (request.reads_output) inputs.push_back(source_of(*output.tensor()));
  if (!overlaps_input) return write_results(request, inputs, output, *routine);
  count_copies(1, dense_bytes(request.row.output, request.shape),
               "an output that overlaps an input takes a copy");
  const Tensor apart = new_result(request.row.output, request.shape);
  write_results(request, inputs, into(apart), *routine);
  tenon::copy(apart, output);
}

Number number_of(const Scalar& scalar) {
  return read_element(scalar.data(), 0, scalar.dtype());
}

}  // namespace detail
}  // namespace tenon
