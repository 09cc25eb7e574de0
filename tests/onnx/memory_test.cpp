// Values share memory, in place and by their lifetimes, without ever spoiling each other.
#include <catch2/catch_test_macros.hpp>
#include <functional>
#include <random>

#include "core/memory/allocator.hpp"
#include "model_builder.hpp"
#include "support/failure.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

using onnx::Session;
using Tensors = std::vector<Tensor>;

bool are_equal(const Tensor& first, const Tensor& second) {
  return first.shape() == second.shape() && max(abs(first - second)).item<float>() == 0;
}

/// A random graph on square matrices of small whole numbers, so its arithmetic is exact. Values go
/// by their numbers: 0 and 1 are the inputs.
class RandomGraph {
 public:
  explicit RandomGraph(std::minstd_rand& generator) {
    builder_.input("0").input("1").constant("zero", full({}, 0.0F));
    builder_.constant("rows", Tensor::from<std::int64_t>({0}));
    for (std::size_t count = 2; count < 16; ++count) {
      const std::size_t recent = count - 1 - (generator() % 2);
      add(generator() % 8, recent, generator() % count);
    }
    outputs_ = {15, generator() % 15};
    for (const std::size_t output : outputs_) builder_.output(std::to_string(output));
  }

  onnx::Model model() const { return builder_.build(); }
  std::string output_name(std::size_t index) const { return std::to_string(outputs_[index]); }

  Tensors evaluate(Tensors values) const {
    for (const auto& rule : rules_) values.push_back(rule(values));
    return {values[outputs_[0]].clone(), values[outputs_[1]].clone()};
  }

 private:
  void add(unsigned kind, std::size_t first, std::size_t second) {
    const std::string a = std::to_string(first);
    const std::string b = std::to_string(second);
    const std::string y = std::to_string(rules_.size() + 2);
    switch (kind) {
      case 0: builder_.node("Add", {a, b}, y); break;
      case 1: builder_.node("Min", {b, a}, y); break;
      case 2: builder_.node("Neg", {a}, y); break;
      case 3: builder_.node("Transpose", {a}, y); break;
      case 4: builder_.node("Identity", {b}, y); break;
      case 5: builder_.node("Transpose", {a}, y + "t").node("Sub", {a, y + "t"}, y); break;
      case 6: builder_.node("ReduceMax", {b, "rows"}, y + "m").node("Sub", {a, y + "m"}, y); break;
      default:
        builder_.node("ReduceSum", {b}, y + "s").node("Less", {y + "s", "zero"}, y + "c");
        builder_.branch(y + "c", {"Abs", {a}}, {"Sub", {b, a}}, y);
    }
    rules_.emplace_back([=](const Tensors& all) { return apply(kind, all[first], all[second]); });
  }

  static Tensor apply(unsigned kind, const Tensor& a, const Tensor& b) {
    switch (kind) {
      case 0: return a + b;
      case 1: return minimum(a, b);
      case 2: return -a;
      case 3: return a.transpose();
      case 4: return b;
      case 5: return a - a.transpose();
      case 6: return a - max(b, {0});
      default: return sum(b).item<float>() < 0 ? abs(a) : b - a;
    }
  }

  ModelBuilder builder_;
  std::vector<std::function<Tensor(const Tensors&)>> rules_;
  std::vector<std::size_t> outputs_;
};

Tensor random_matrix(std::int64_t side, std::minstd_rand& generator) {
  std::vector<float> values(side * side);
  for (float& value : values) value = static_cast<float>(generator() % 3) - 1;
  return Tensor::from(values, {side, side});
}

TEST_CASE("random graphs with branches are right in plain, donating and bound runs") {
  for (unsigned seed = 1; seed <= 150; ++seed) {
    CAPTURE(seed);
    std::minstd_rand generator(seed);
    const RandomGraph graph(generator);
    const Session session(graph.model(), {.threads = 1, .optimize = seed % 3 == 0});
    const std::int64_t side = seed % 2 == 0 ? 3 : 48;
    const Tensors bound{random_matrix(side, generator), random_matrix(side, generator)};
    const Tensors apart{bound[0].clone(), bound[1].clone().flip(1)};
    const Tensors crossed{bound[1].transpose(), bound[0]};
    const Tensors& written = generator() % 2 == 0 ? apart : crossed;
    onnx::Binding binding =
        session.bind({{"0", bound[0]}, {"1", bound[1]}},
                     {{graph.output_name(0), written[0]}, {graph.output_name(1), written[1]}});
    for (int run = 0; run < 8; ++run) {
      const Tensors given{random_matrix(side, generator), random_matrix(side, generator)};
      const Tensors expected = graph.evaluate(given);
      const onnx::Outputs plain = session.run({{"0", given[0]}, {"1", given[1]}});
      for (std::size_t index = 0; index < 2; ++index) copy(given[index], into(bound[index]));
      binding.run();
      const onnx::Outputs donating =
          session.run({{"0", given[0]}, {"1", given[1]}}, {.donated = {"1", "0"}});
      for (std::size_t index = 0; index < 2; ++index) {
        REQUIRE(are_equal(plain[index], expected[index]));
        REQUIRE(are_equal(written[index], expected[index]));
        REQUIRE(are_equal(donating[index], expected[index]));
      }
    }
  }
}

std::size_t bytes_taken_by(const std::function<void()>& action) {
  const std::size_t before = detail::bytes_allocated();
  action();
  return detail::bytes_allocated() - before;
}

Session difference_of_negation() {
  return Session(ModelBuilder()
                     .input("a")
                     .input("b")
                     .node("Neg", {"a"}, "negated")
                     .node("Sub", {"negated", "b"}, "y")
                     .output("y")
                     .build(),
                 {.threads = 1, .optimize = false});
}

TEST_CASE("an output takes the place of a donated input") {
  const Session session = difference_of_negation();
  for (int run = 0; run < 2; ++run) {
    const Tensor a = full({1000}, 1.0F);
    const Tensor b = full({1000}, 2.0F);
    const Tensor y = session.run({{"a", a}, {"b", b}}, {.donated = {"a"}})[0];
    CHECK(y.raw_data() == a.raw_data());
    CHECK(are_equal(y, full({1000}, -3.0F)));
    CHECK(are_equal(b, full({1000}, 2.0F)));
  }
}

TEST_CASE("a donated input is left alone if it is read-only or another input sees it") {
  const Session session = difference_of_negation();
  const Tensor x = full({64}, 1.0F);
  const Tensor read_only = Tensor::borrow(x.data<const float>(), {64});
  CHECK(are_equal(session.run({{"a", x}, {"b", x}}, {.donated = {"a"}})[0], x * -2));
  CHECK(are_equal(session.run({{"a", read_only}, {"b", x * 2}}, {.donated = {"a"}})[0], x * -3));
  CHECK(are_equal(x, full({64}, 1.0F)));
  CHECK(MESSAGE_OF(session.run({{"a", x}, {"b", x}}, {.donated = {"c"}})) ==
        R"(input "c": the model has no such input; it takes ["a", "b"])");
}

TEST_CASE("a shape that grows in every run seldom takes new memory") {
  const Session session(ModelBuilder()
                            .input("x")
                            .node("Softmax", {"x"}, "shares")
                            .node("ReduceMax", {"shares"}, "y")
                            .node("Neg", {"x"}, "negated")
                            .output("y")
                            .output("negated")
                            .build(),
                        {.threads = 1});
  const Tensor all = zeros({200, 1024}, DType::F32);
  int growths = 0;
  for (std::int64_t rows = 100; rows < 200; ++rows) {
    const auto run = [&] { session.run({{"x", all.slice(0, {.stop = rows})}}); };
    if (bytes_taken_by(run) > all.nbytes() / 4) ++growths;
  }
  // To double takes the scratch memory two steps, and the output four.
  CHECK(growths <= 7);
}

TEST_CASE("nodes that multiply by one constant share its packed form") {
  const Tensor weight = eye(32).flip(1).clone();
  const auto bytes_to_load = [&](int count) {
    ModelBuilder builder;
    builder.input("0").constant("weight", weight).output(std::to_string(count));
    for (int link = 0; link < count; ++link)
      builder.node("MatMul", {std::to_string(link), "weight"}, std::to_string(link + 1));
    std::optional<Session> session;
    const std::size_t bytes = bytes_taken_by([&] { session.emplace(builder.build()); });
    CHECK(are_equal(session->run({{"0", eye(32)}})[0], weight));
    return bytes;
  };
  const std::size_t once = bytes_to_load(1);
  CHECK(bytes_to_load(21) < once + weight.nbytes());
}

TEST_CASE("a model that its data steers anew in every run stays right") {
  const Session session(ModelBuilder()
                            .input("x")
                            .input("shape", DType::I64)
                            .node("Neg", {"x"}, "negated")
                            .node("Expand", {"negated", "shape"}, "repeated")
                            .node("ReduceSum", {"repeated"}, "y")
                            .output("y")
                            .build());
  // These are more outcomes than a session keeps.
  for (std::int64_t run = 0; run < 6000; ++run) {
    const std::int64_t count = run % 4 == 0 ? 1 : run;
    const Tensor y = session.run({{"x", full({}, 2.0F)}, {"shape", Tensor::from({count})}})[0];
    REQUIRE(y.item<std::int64_t>() == -2 * count);
  }
}

}  // namespace
}  // namespace tenon::test
