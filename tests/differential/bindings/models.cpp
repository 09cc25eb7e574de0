#include "differential/bridge.hpp"
#include "tenon/onnx/model.hpp"

namespace tenon::test {
namespace {

std::vector<Tensor> save_again(const std::string& from, const std::string& to, bool external_data) {
  onnx::Model::load(from).save(to, {external_data});
  return {};
}

const Bindings models_bindings({{"save_again", save_again}});

}  // namespace
}  // namespace tenon::test
