// Continues a text with a language model, always taking the likeliest token. Token ids go in and
// come out. The cache is donated to each run, which appends to it where it lies.
#include <algorithm>
#include <cstdint>
#include <string>
#include <tenon/onnx.hpp>
#include <vector>

namespace {

using tenon::Tensor;
using tenon::onnx::Model, tenon::onnx::NamedValue, tenon::onnx::ValueInfo;

/// The input `past_key_values.N.key` is the output `present.N.key` of the run before.
constexpr std::string_view past_prefix = "past_key_values.";

/// GroupQueryAttention that has rotary tables and no bias needs only the length of the text, so its
/// cache may be a buffer of the full length. Then no shape changes from token to token, and the
/// session only replays its steps. Any other cache grows.
bool fills_a_buffer(const Model& model) {
  return std::ranges::any_of(model.definition().graph.nodes, [](const auto& node) {
    const auto has = [&](std::size_t input) {
      return input < node.inputs.size() && !node.inputs[input].empty();
    };
    constexpr std::size_t cosines = 7;
    constexpr std::size_t bias = 10;
    return node.op_type == "GroupQueryAttention" && has(cosines) && !has(bias);
  });
}

/// Gives `last_logits` in place of `logits`. The session then multiplies only the last token of a
/// prompt by the vocabulary.
Model with_last_logits(const Model& model) {
  tenon::onnx::proto::Model edited = model.definition();
  edited.graph.initializers.push_back({"last_token", tenon::full({}, std::int64_t{-1})});
  edited.graph.nodes.push_back(
      {"Gather", {"logits", "last_token"}, {"last_logits"}, {{"axis", std::int64_t{1}}}});
  std::erase_if(edited.graph.outputs, [](const ValueInfo& each) { return each.name == "logits"; });
  edited.graph.outputs.push_back({"last_logits"});
  return Model(std::move(edited));
}

/// [batch, heads, tokens, features], for one text.
Tensor blank_cache(const ValueInfo& input, std::int64_t tokens) {
  const auto& shape = input.shape.value();
  return tenon::zeros({1, shape.at(1).size.value(), tokens, shape.at(3).size.value()},
                      input.dtype.value());
}

class Decoder {
 public:
  Decoder(const Model& model, std::int64_t longest)
      : session_(with_last_logits(model)), buffer_(fills_a_buffer(model) ? longest : 0) {
    for (const ValueInfo& input : session_.inputs()) {
      if (!input.name.starts_with(past_prefix)) continue;
      cache_.push_back({input.name, blank_cache(input, buffer_)});
      options_.donated.push_back(input.name);
    }
  }

  /// Reads more of the text, and returns the token that is likeliest to follow.
  std::int64_t read(const std::vector<std::int64_t>& tokens) {
    const tenon::onnx::Outputs outputs = session_.run(inputs_for(tokens), options_);
    for (auto& [name, past] : cache_)
      past = outputs.at("present." + name.substr(past_prefix.size()));
    length_ += std::ssize(tokens);
    return tenon::argmax(outputs.at("last_logits")).item<std::int64_t>();
  }

 private:
  std::vector<NamedValue> inputs_for(const std::vector<std::int64_t>& tokens) const {
    const std::int64_t end = length_ + std::ssize(tokens);
    std::vector<NamedValue> inputs = cache_;
    for (const ValueInfo& input : session_.inputs()) {
      const auto give = [&](const Tensor& row) {
        inputs.push_back({input.name, row.to(input.dtype.value()).unsqueeze(0)});
      };
      if (input.name == "input_ids") give(Tensor::from(tokens));
      if (input.name == "position_ids") give(tenon::arange(length_, end));
      if (input.name == "attention_mask") give(tenon::arange(std::max(end, buffer_)) < end);
    }
    return inputs;
  }

  tenon::onnx::Session session_;
  tenon::onnx::RunOptions options_{.leave_room = true};
  std::vector<NamedValue> cache_;
  std::int64_t buffer_;
  std::int64_t length_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    fmt::print(stderr, "usage: generate-tokens MODEL.onnx COUNT TOKEN...\n");
    return 2;
  }
  std::vector<std::int64_t> tokens;
  for (int index = 3; index < argc; ++index) tokens.push_back(std::stoll(argv[index]));
  const int count = std::max(std::stoi(argv[2]), 0);
  Decoder decoder(Model::load(argv[1]), std::ssize(tokens) + count);
  for (int left = count; left > 0; --left) {
    tokens = {decoder.read(tokens)};
    fmt::print("{}{}", tokens[0], left > 1 ? ' ' : '\n');
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
