// These cases are hidden, since they need files: test_saving.py gives those, and holds what is
// saved against the onnx package.
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <fstream>
#include <string>

#include "tenon/onnx/model.hpp"

namespace tenon::test {
namespace {

/// TENON_PATHS names a file of pairs of lines: a model, and where to save it.
void save_listed_models(const onnx::SaveOptions& options) {
  const char* path = std::getenv("TENON_PATHS");
  REQUIRE(path != nullptr);
  std::ifstream listing(path);
  REQUIRE(listing.is_open());
  std::string source;
  std::string target;
  while (std::getline(listing, source) && std::getline(listing, target)) {
    CAPTURE(source);
    CHECK_NOTHROW(onnx::Model::load(source).save(target, options));
  }
}

TEST_CASE("the listed models are saved whole", "[.save-whole]") {
  save_listed_models({});
}

TEST_CASE("the listed models are saved with external data", "[.save-external]") {
  save_listed_models({.external_data = true});
}

}  // namespace
}  // namespace tenon::test
