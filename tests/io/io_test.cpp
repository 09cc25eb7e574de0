#include <sys/stat.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <complex>
#include <filesystem>
#include <limits>
#include <numeric>
#include <sstream>

#include "support/scratch_folder.hpp"
#include "tenon/archives.hpp"
#include "tenon/error.hpp"
#include "tenon/files.hpp"
#include "tenon/format.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using test::ScratchFolder;

Tensor counting(const Shape& shape) {
  std::vector<int> values(shape.numel());
  std::iota(values.begin(), values.end(), 0);
  return Tensor::from(values, shape);
}

TEST_CASE("a tensor prints in nested brackets, a row to a line") {
  CHECK(to_string(counting({})) == "0");
  CHECK(to_string(counting({2, 0})) == "[]");
  CHECK(to_string(counting({3}).flip()) == "[2, 1, 0]");
  CHECK(to_string(counting({3, 4}).slice(1, {.step = 3})) == "[[ 0,  3],\n [ 4,  7],\n [ 8, 11]]");
  CHECK(to_string(counting({2, 1, 2})) == "[[[0, 1]],\n\n [[2, 3]]]");
}

TEST_CASE("a large tensor prints only its ends") {
  CHECK(to_string(counting({1000})).find("...") == std::string::npos);
  CHECK(to_string(counting({1001})) == "[0, 1, 2, ..., 998, 999, 1000]");
  CHECK(to_string(counting({2, 501})) ==
        "[[   0,    1,    2, ...,  498,  499,  500],\n [ 501,  502,  503, ...,  999, 1000, 1001]]");
}

TEST_CASE("an element prints with the fewest digits that read back the same") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for (const DType dtype : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    CHECK(to_string(Tensor::from({0.1, -0.0, 100.0, -infinity, nan, -nan}).to(dtype)) ==
          "[0.1, -0, 100, -inf, nan, nan]");
  }
  CHECK(to_string(Tensor::from({true, false})) == "[true, false]");
  CHECK(to_string(Tensor::from<std::int8_t>({65, -3}).to(DType::I4)) == "[1, -3]");
  CHECK(to_string(Tensor::from<std::uint64_t>({UINT64_MAX})) == "[18446744073709551615]");
  CHECK(to_string(Tensor::from<std::complex<double>>({{1, -2}, {0.5, 3}, {0, -nan}})) ==
        "[1-2j, 0.5+3j, 0+nanj]");
}

TEST_CASE("fmt and streams print tensors, shapes and dtypes alike") {
  const Tensor x = counting({2});
  std::ostringstream stream;
  stream << x.dtype() << ' ' << x.shape() << ' ' << x;
  CHECK(stream.str() == "i32 [2] [0, 1]");
  CHECK(fmt::format("{:>4} {} {}", x.dtype(), x.shape(), x) == " i32 [2] [0, 1]");
}

TEST_CASE("a view comes back from .npy, read-only") {
  const ScratchFolder folder;
  for (const DType dtype : {DType::Bool, DType::I8, DType::U64, DType::F16, DType::C128}) {
    const Tensor x = counting({2, 3}).to(dtype);
    for (const Tensor& view : {x, x.transpose(), x.flip(), x.broadcast_to({2, 2, 3}),
                               x.slice(0, {.stop = 0}), x.select(0, 1).select(0, 1)}) {
      save_npy(folder.path / "x.npy", view);
      const Tensor loaded = load_npy(folder.path / "x.npy");
      CHECK(loaded.dtype() == dtype);
      CHECK(loaded.shape() == view.shape());
      CHECK(to_string(loaded) == to_string(view));
      CHECK(loaded.is_writable());
    }
  }
}

TEST_CASE("save_npy replaces a file whole or not at all") {
  const ScratchFolder folder;
  const fs::path path = folder.path / "x.npy";
  save_npy(path, counting({3}));
  const Tensor mapped = load_npy(path);
  save_npy(path, mapped.flip());
  CHECK(to_string(mapped) == "[0, 1, 2]");

  fs::create_directory(folder.path / "taken");
  CHECK_THROWS_AS(save_npy(path, mapped.to(DType::BF16)), Error);
  CHECK_THROWS_AS(save_npy(folder.path / "taken", mapped), Error);
  CHECK_THROWS_AS(save_npy(folder.path / "absent" / "x.npy", mapped), Error);
  CHECK(to_string(load_npy(path)) == "[2, 1, 0]");
  CHECK(folder.file_count() == 2);
}

constexpr std::array savers{
    +[](const fs::path& path) { save_npy(path, counting({3})); },
    +[](const fs::path& path) { save_npz(path, {{"x", counting({3})}}); },
    +[](const fs::path& path) { save_safetensors(path, {{{"x", counting({3})}}}); },
};

TEST_CASE("saving over a file keeps its permissions") {
  const ScratchFolder folder;
  const fs::path path = folder.path / "x";
  for (const auto save : savers) {
    save(path);
    for (const fs::perms permissions : {fs::perms{0600}, fs::perms{0666}}) {
      fs::permissions(path, permissions);
      save(path);
      CHECK(fs::status(path).permissions() == permissions);
    }
  }
}

TEST_CASE("saving leaves alone a pipe, and the file behind a link") {
  const ScratchFolder folder;
  REQUIRE(mkfifo((folder.path / "pipe").c_str(), 0600) == 0);
  save_npy(folder.path / "shared", counting({2}));
  for (const auto save : savers) {
    CHECK_THROWS_AS(save(folder.path / "pipe"), Error);
    CHECK(fs::is_fifo(folder.path / "pipe"));
    fs::create_symlink("shared", folder.path / "link");
    save(folder.path / "link");
    CHECK(to_string(load_npy(folder.path / "shared")) == "[0, 1]");
    fs::remove(folder.path / "link");
  }
}

}  // namespace
}  // namespace tenon
