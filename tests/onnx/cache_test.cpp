// A decoder's cache stays where it lies if it is donated, and is right either way.
#include <catch2/catch_test_macros.hpp>

#include "support/targets.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

using onnx::NamedValue;
using onnx::Outputs;
using onnx::Session;
using onnx::proto::Node;

bool are_equal(const Tensor& first, const Tensor& second) {
  return first.shape() == second.shape() && first.to_vector<float>() == second.to_vector<float>();
}

/// Numbers between -1 and 1, which differ for each seed.
Tensor pattern(const Shape& shape, std::int64_t seed) {
  return sin(arange(shape.numel()).to(DType::F32) * 0.7 + seed).reshape(shape);
}

Session session_of(const std::vector<Node>& nodes, const std::vector<NamedValue>& inputs,
                   const std::vector<std::string>& outputs, int threads = 1) {
  onnx::proto::Model model{.graph = {.nodes = nodes}, .opsets = {{"", 24}, {"com.microsoft", 1}}};
  for (const auto& [name, value] : inputs)
    model.graph.inputs.push_back({name, value.tensor().dtype()});
  for (const std::string& name : outputs) model.graph.outputs.push_back({name});
  return Session(onnx::Model(model), {.threads = threads});
}

Node group_query_attention() {
  Node node{"GroupQueryAttention",
            {"x", "", "", "keys", "values", "last", "longest"},
            {"y", "more_keys", "more_values"},
            {{"num_heads", std::int64_t{4}}, {"kv_num_heads", std::int64_t{2}}}};
  node.domain = "com.microsoft";
  return node;
}

Node default_attention() {
  return {"Attention", {"x", "x", "x", "", "keys", "values"}, {"y", "more_keys", "more_values"}};
}

Node concatenation(const std::string& past, const std::string& present) {
  return {"Concat", {past, "x"}, {present}, {{"axis", std::int64_t{-2}}}};
}

/// Runs a layer token by token, with one cache that it donates and one that it does not.
class Decoding {
 public:
  Decoding(const std::vector<Node>& nodes, Shape token, std::int64_t buffer, int threads = 1)
      : token_(std::move(token)),
        plain_{zeros({2, 2, buffer, 8}, DType::F32), zeros({2, 2, buffer, 8}, DType::F32)},
        donated_{plain_[0].clone(), plain_[1].clone()},
        reference_(session_of(nodes, inputs(plain_), {"y", "more_keys", "more_values"})),
        session_(session_of(nodes, inputs(plain_), {"y", "more_keys", "more_values"}, threads)) {}

  /// Returns how often the donated cache moved.
  int run(int tokens, bool leave_room) {
    int moves = 0;
    for (int token = 0; token < tokens; ++token, ++length_) {
      const Outputs expected = reference_.run(inputs(plain_));
      const Outputs given =
          session_.run(inputs(donated_), {.donated = {"keys", "values"}, .leave_room = leave_room});
      for (std::size_t output = 0; output < 3; ++output) {
        REQUIRE(are_equal(given[output], expected[output]));
        REQUIRE(expected[output].tensor().is_contiguous());
        REQUIRE((leave_room || given[output].tensor().is_contiguous()));
      }
      if (given[1].tensor().raw_data() != donated_[0].raw_data() ||
          given[2].tensor().raw_data() != donated_[1].raw_data())
        ++moves;
      plain_ = {expected[1], expected[2]};
      donated_ = {given[1], given[2]};
    }
    return moves;
  }

 private:
  using Cache = std::array<Tensor, 2>;

  /// The second text falls behind the first.
  std::vector<NamedValue> inputs(const Cache& cache) const {
    return {{"x", pattern(token_, length_)},
            {"keys", cache[0]},
            {"values", cache[1]},
            {"last", Tensor::from<std::int32_t>({length_, length_ / 2})},
            {"longest", Tensor::from<std::int32_t>({length_ + 1})}};
  }

  std::int32_t length_ = 0;
  Shape token_;
  Cache plain_;
  Cache donated_;
  Session reference_;
  Session session_;
};

const Shape packed_token{2, 1, 64};
const Shape split_token{2, 2, 1, 8};

TEST_CASE("a donated buffer is filled where it lies, with the same bits on any threads") {
  CHECK(Decoding({group_query_attention()}, packed_token, 300, 3).run(300, false) == 0);
  const std::vector<Node> scatters{{"TensorScatter", {"keys", "x", "last"}, {"more_keys"}},
                                   {"TensorScatter", {"values", "x", "last"}, {"more_values"}},
                                   {"Attention", {"x", "more_keys", "more_values"}, {"y"}}};
  CHECK(Decoding(scatters, split_token, 20).run(20, false) == 0);
}

TEST_CASE("a growing cache that is left room seldom moves") {
  const std::vector<Node> joined{concatenation("keys", "more_keys"),
                                 concatenation("values", "more_values"),
                                 {"Attention", {"x", "more_keys", "more_values"}, {"y"}}};
  for (Decoding decoding :
       {Decoding({group_query_attention()}, packed_token, 0),
        Decoding({default_attention()}, split_token, 0), Decoding(joined, split_token, 0)}) {
    CHECK(decoding.run(100, true) <= 6);
    CHECK(decoding.run(3, false) == 3);
  }
}

TEST_CASE("a past that is read again is not written over") {
  const std::vector<Node> nodes{{"TensorScatter", {"keys", "x", "last"}, {"more_keys"}},
                                {"Sub", {"more_keys", "keys"}, {"y"}},
                                {"Neg", {"values"}, {"more_values"}}};
  CHECK(Decoding(nodes, split_token, 8).run(8, true) == 8);
}

TEST_CASE("the gaps of the caller's own view are not taken for room") {
  const Tensor whole = zeros({2, 2, 9, 8}, DType::F32);
  const std::vector<NamedValue> inputs{{"past", whole.slice(2, {0, 4})},
                                       {"x", pattern(split_token, 1)}};
  const Session session = session_of({concatenation("past", "present")}, inputs, {"present"});
  const Tensor present = session.run(inputs, {.donated = {"past"}, .leave_room = true})[0];
  CHECK(are_equal(present.slice(2, {.start = 4}), inputs[1].value));
  CHECK(are_equal(whole, zeros(whole.shape(), DType::F32)));
}

TEST_CASE("a cache with room can be cut back, and appended to again") {
  const Tensor x = pattern(split_token, 1);
  const Session session =
      session_of({concatenation("past", "present")}, {{"past", x}, {"x", x}}, {"present"});
  const auto extend = [&](const Tensor& past, const Tensor& token) -> Tensor {
    return session.run({{"past", past}, {"x", token}},
                       {.donated = {"past"}, .leave_room = true})[0];
  };
  const Tensor guessed = extend(x.clone(), x * 2);
  const Tensor mended = extend(guessed.slice(2, {0, 1}), x * 3);
  CHECK(mended.raw_data() == guessed.raw_data());
  CHECK(are_equal(mended, concat({x, x * 3}, 2)));
}

TEST_CASE("nodes that keep their shapes beside a growing cache follow its length") {
  const std::vector<Node> nodes{
      concatenation("past", "present"),
      {"Shape", {"past"}, {"length"}, {{"start", std::int64_t{2}}, {"end", std::int64_t{3}}}},
      {"Gather", {"x", "length"}, {"feature"}, {{"axis", std::int64_t{3}}}},
      {"Transpose", {"x"}, {"turned"}, {{"perm", std::vector<std::int64_t>{1, 0, 2, 3}}}},
      {"Neg", {"turned"}, {"negated"}},
      {"Mul", {"negated", "feature"}, {"y"}}};
  Tensor past = zeros({2, 2, 0, 8}, DType::F32);
  const Session session = session_of(nodes, {{"past", past}, {"x", past}}, {"present", "y"});
  for (std::int64_t length = 0; length < 8; ++length) {
    const Tensor x = pattern(split_token, length);
    const Outputs outputs = session.run({{"past", past}, {"x", x}});
    CHECK(are_equal(outputs[1], -x.transpose(0, 1) * x.slice(3, {length, length + 1})));
    past = outputs[0];
  }
}

TEST_CASE("rotary embedding turns halves and neighbours on every target") {
  const Tensor x = pattern({2, 3, 2, 38}, 0);
  const Tensor cosines = pattern({2, 2, 19}, 1);
  const Tensor sines = pattern({2, 2, 19}, 2);
  const std::vector<NamedValue> inputs{{"x", x}, {"cosines", cosines}, {"sines", sines}};
  for (const std::int64_t interleaved : {0, 1}) {
    const Slice first = interleaved != 0 ? Slice{0, 38, 2} : Slice{0, 19};
    const Slice second = interleaved != 0 ? Slice{1, 38, 2} : Slice{19, 38};
    const auto error = [&](const Tensor& found, const Tensor& straight, const Tensor& crossed) {
      const Tensor expected = (straight * cosines.unsqueeze(1)) + (crossed * sines.unsqueeze(1));
      return max(abs(found - expected)).item<float>();
    };
    const Node node{
        "RotaryEmbedding", {"x", "cosines", "sines"}, {"y"}, {{"interleaved", interleaved}}};
    for_each_target([&](const std::string& target) {
      CAPTURE(target, interleaved);
      const Tensor y = session_of({node}, inputs, {"y"}).run(inputs)[0];
      CHECK(error(y.slice(3, first), x.slice(3, first), -x.slice(3, second)) < 1e-6);
      CHECK(error(y.slice(3, second), x.slice(3, second), x.slice(3, first)) < 1e-6);
    });
  }
}

TEST_CASE("a binding fills its buffer without preparing again") {
  const Tensor last = zeros({2}, DType::I32);
  const Tensor longest = ones({}, DType::I32);
  const Tensor x = pattern(packed_token, 0);
  const Tensor keys = zeros({2, 2, 12, 8}, DType::F32);
  const Tensor values = keys.clone();
  const Tensor y = zeros({2, 1, 32}, DType::F32);
  const std::vector<NamedValue> inputs{
      {"x", x}, {"keys", keys}, {"values", values}, {"last", last}, {"longest", longest}};
  const Session session =
      session_of({group_query_attention()}, inputs, {"y", "more_keys", "more_values"});
  onnx::Binding binding =
      session.bind(inputs, {{"y", y}, {"more_keys", keys}, {"more_values", values}});
  for (int token = 0; token < 11; ++token) {
    copy(pattern(packed_token, token), into(x));
    const Outputs expected = session.run(inputs);
    binding.run();
    CHECK(binding.is_warm() == (token > 0));
    CHECK(are_equal(y, expected[0]));
    CHECK(are_equal(values, expected[2]));
    add(last, 1, into(last));
    add(longest, 1, into(longest));
  }
}

}  // namespace
}  // namespace tenon::test
