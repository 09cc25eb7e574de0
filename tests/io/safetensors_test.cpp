// The metadata of safetensors files, which the Python package writes but does not read.
#include <catch2/catch_test_macros.hpp>
#include <fstream>

#include "support/scratch_folder.hpp"
#include "tenon/archives.hpp"

namespace tenon::test {
namespace {

TEST_CASE("the metadata of a safetensors file is read, and survives a copy") {
  const std::string header = R"({"__metadata__":{"format":"np","note":"ü\"\n"},)"
                             R"("x":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})";
  std::string length(8, '\0');
  length[0] = static_cast<char>(header.size());
  const ScratchFolder folder;
  std::ofstream(folder.path / "original", std::ios::binary) << length << header << '\7';

  const std::map<std::string, std::string> expected{{"format", "np"}, {"note", "ü\"\n"}};
  const Safetensors contents = load_safetensors(folder.path / "original");
  CHECK(contents.metadata == expected);
  save_safetensors(folder.path / "copy", contents);
  CHECK(load_safetensors(folder.path / "copy").metadata == expected);
}

}  // namespace
}  // namespace tenon::test
