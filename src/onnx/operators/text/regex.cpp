// RegexFullMatch. This is the one file that sees RE2; without that, the family is empty.
#include "core/parallel/stop.hpp"
#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/framework/operator.hpp"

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
    std::vector<bool> matches;
    for (const std::int64_t number : inputs[0].to_vector<std::int64_t>()) {
      detail::check_stop();
      matches.push_back(RE2::FullMatch(inputs.strings().at(number), *pattern));
    }
    return Tensor::from(matches, inputs[0].shape());
  });
}

}  // namespace

extern constexpr Family regex_operators{
    {"RegexFullMatch", 20, {1}, takes::strings, plan_full_match},
};

#endif

}  // namespace tenon::onnx
