// What holds for every probe, over random shapes and layouts.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "core/execution/table.hpp"
#include "support/failure.hpp"
#include "support/probe.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

/// Calls `action` with a trial of each probe, for each size and each supported dtype of the list.
void for_each_trial(std::initializer_list<DType> dtypes, std::initializer_list<int64_t> sizes,
                    const std::function<void(Trial&, DType output, Random&)>& action) {
  static std::uint64_t round = 0;
  ++round;
  for (const Probe& probe : chosen_probes()) {
    std::uint64_t seed = round << 16;
    for (const DType dtype : dtypes) {
      const Capability& row = detail::table_row(probe.op, dtype);
      if (row.result == Support::Unsupported) continue;
      for (const int64_t size : sizes) {
        Random random(++seed, size);
        Trial trial = probe.make(dtype, random);
        CAPTURE(probe.name, dtype, seed, size);
        action(trial, row.output, random);
      }
    }
  }
}

Tensors views_of(const Arrays& arrays, Random& random) {
  Tensors views;
  for (const Array& array : arrays)
    views.push_back(random.coin() ? random.view_of(array) : array.tensor());
  return views;
}

TEST_CASE("results are right for any layouts, at sizes around the vector width") {
  using enum DType;
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    for_each_trial(
        {Bool, I8, U16, I32, U64, F16, F32, F64, C64}, {6, 16, 33, 64, 700},
        [](const Trial& trial, DType output, Random& random) {
          const Expected expected = trial.reference(trial.inputs);
          const Tensor view = random.view_of(random.array(output, expected.exact.shape));
          const Output out = random.coin() ? into(view) : Output();
          CHECK(expected.mismatch(trial.call(views_of(trial.inputs, random), out)) == "");
        });
  });
}

TEST_CASE("results are right, and have the same bits, on any number of threads") {
  for_each_trial({DType::U8, DType::F32}, {40000}, [](const Trial& trial, DType, Random& random) {
    const Tensors inputs = views_of(trial.inputs, random);
    set_threads(1);
    const Tensor alone = trial.call(inputs, {});
    CHECK(trial.reference(trial.inputs).mismatch(alone) == "");
    for (const int count : {2, 5}) {
      set_threads(count);
      CHECK(same_bits(trial.call(inputs, {}), alone));
    }
  });
}

TEST_CASE("a broadcast view is read as the values that it shows") {
  for_each_trial({DType::I16, DType::F32}, {20, 200, 200}, [](Trial& trial, DType, Random& random) {
    if (!trial.takes_any_values || trial.inputs.empty() || trial.inputs[0].shape.empty()) return;
    Tensors inputs = tensors_of(trial.inputs);
    const int64_t axis = random.integer(0, inputs[0].rank() - 1);
    inputs[0] = inputs[0].slice(axis, {.stop = 1}).broadcast_to(inputs[0].shape());
    trial.inputs[0] = Array::of(inputs[0]);
    CHECK(trial.reference(trial.inputs).mismatch(trial.call(inputs, {})) == "");
  });
}

TEST_CASE("an output that overlaps an input gets the right answer") {
  for_each_trial({DType::I64, DType::F32}, {50, 50, 3000},
                 [](const Trial& trial, DType output, Random& random) {
                   if (trial.inputs.empty()) return;
                   const Expected expected = trial.reference(trial.inputs);
                   const auto shared =
                       static_cast<std::size_t>(random.integer(0, std::ssize(trial.inputs) - 1));
                   const Array& input = trial.inputs[shared];
                   const Tensor memory =
                       zeros({input.shape.numel() + expected.exact.shape.numel() + 2}, DType::C128);
                   auto* start = memory.data<std::complex<double>>() + 1;
                   Tensors inputs = tensors_of(trial.inputs);
                   inputs[shared] = Tensor::borrow(input.dtype, start, input.shape);
                   input.write_to(inputs[shared]);
                   Tensor out =
                       Tensor::borrow(output, start + random.integer(-1, 1), expected.exact.shape);
                   if (random.integer(0, 2) == 0) out = out.flip();
                   CHECK(expected.mismatch(trial.call(inputs, into(out))) == "");
                 });
}

/// Makes each true element of a new bool tensor some byte from 1 to 255.
void scramble_truths(const Tensor& tensor, Random& random) {
  for (std::uint8_t& byte :
       std::span(tensor.view(DType::U8).data<std::uint8_t>(), tensor.numel())) {
    if (byte != 0) byte = static_cast<std::uint8_t>(random.integer(1, 255));
  }
}

TEST_CASE("every byte but 0 is the same true") {
  for_each_trial({DType::Bool, DType::F32}, {6, 70, 70, 5000},
                 [](const Trial& trial, DType output, Random& random) {
                   if (std::ranges::count(trial.inputs, DType::Bool, &Array::dtype) == 0) return;
                   const Tensors inputs = tensors_of(trial.inputs);
                   for (const Tensor& input : inputs) {
                     if (input.dtype() == DType::Bool) scramble_truths(input, random);
                   }
                   Tensor result = trial.call(inputs, {});
                   if (output == DType::Bool) result = result.view(DType::U8).to(DType::Bool);
                   CHECK(trial.reference(trial.inputs).mismatch(result) == "");
                 });
}

TEST_CASE("an output whose elements share memory is refused, and left untouched") {
  for_each_trial({DType::I32, DType::F32}, {60},
                 [](const Trial& trial, DType output, Random& random) {
                   const Shape shape = trial.reference(trial.inputs).exact.shape;
                   if (std::ranges::count_if(shape, [](int64_t size) { return size > 1; }) < 2)
                     return;
                   const Array before = random.array(output, shape);
                   const Tensor memory = before.tensor();
                   const Tensor out = Tensor::borrow(output, memory.mutable_raw_data(), shape,
                                                     std::vector<int64_t>(shape.size(), 1));
                   CHECK(failure_of([&] {
                           trial.call(tensors_of(trial.inputs), into(out));
                         }).says("share memory"));
                   CHECK(same_bits(memory, before.tensor()));
                 });
}

}  // namespace
}  // namespace tenon::test
