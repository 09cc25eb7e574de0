// The operators that match regular expressions. This is the one file that sees RE2; without that,
// the family is empty.
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/text_step.hpp"
#include "onnx/operators/text/tokenizer.hpp"

#ifndef TENON_WITHOUT_RE2
#include <re2/re2.h>
#endif

namespace tenon::onnx {

#ifdef TENON_WITHOUT_RE2

extern constexpr Family regex_operators{};

#else

namespace {

std::shared_ptr<const RE2> compiled(const std::string& text, const RE2::Options& options) {
  auto pattern = std::make_shared<const RE2>(text, options);
  if (!pattern->ok())
    detail::malformed("its pattern is not valid: {}", detail::escaped(pattern->error()));
  return pattern;
}

OpKernel plan_full_match(NodePlan& node) {
  if (!node.element(0).is_string) detail::malformed("its input must hold strings");
  const auto pattern = compiled(node.text("pattern", ""), RE2::Quiet);
  node.gives_like(DType::Bool, 0);
  return single([pattern](const Inputs& inputs) {
    return map_text(inputs[0], [pattern](const StringPool& pool, std::int64_t number) {
      constexpr std::size_t long_text = 64;
      const std::string_view text = pool.at(number);
      if (text.size() > long_text) detail::check_stop();
      return pattern->Match(text, 0, text.size(), RE2::ANCHOR_BOTH, nullptr, 0);
    });
  });
}

PatternSearch longest_search(const std::string& expression) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  return [pattern = compiled(expression, options)](
             std::string_view text, std::size_t from) -> std::optional<std::string_view> {
    re2::StringPiece match;
    if (!pattern->Match(text, from, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
    return std::string_view(match.data(), match.size());
  };
}

OpKernel plan_regex_tokenizer(NodePlan& node) {
  return plan_tokenizer(node, longest_search);
}

}  // namespace

extern constexpr Family regex_operators{
    {"com.microsoft.Tokenizer", 1, {1}, takes::strings, plan_regex_tokenizer},
    {"RegexFullMatch", 20, {1}, takes::strings, plan_full_match},
};

#endif

}  // namespace tenon::onnx
