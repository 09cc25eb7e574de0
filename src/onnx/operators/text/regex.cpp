// RegexFullMatch. This is the one file that sees RE2; without that, the family is empty.
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/text_step.hpp"

#ifndef TENON_WITHOUT_RE2
#include <re2/re2.h>
#endif

namespace tenon::onnx {

#ifdef TENON_WITHOUT_RE2

extern constexpr Family regex_operators{};

#else

namespace {

OpKernel plan_full_match(NodePlan& node) {
  if (!node.element(0).is_string) detail::malformed("its input must hold strings");
  const auto pattern = std::make_shared<const RE2>(node.text("pattern", ""), RE2::Quiet);
  if (!pattern->ok())
    detail::malformed("its pattern is not valid: {}", detail::escaped(pattern->error()));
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

}  // namespace

extern constexpr Family regex_operators{
    {"RegexFullMatch", 20, {1}, takes::strings, plan_full_match},
};

#endif

}  // namespace tenon::onnx
