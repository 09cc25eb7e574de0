// Targets that take any bytes.
#include <unistd.h>

#include <cctype>
#include <fstream>
#include <ranges>

#include "fuzz/targets.hpp"
#include "mpi/message.hpp"
#include "onnx/format/model_proto.hpp"
#include "tenon/onnx.hpp"

namespace tenon::fuzz {
namespace {

/// In the current folder, until it goes out of scope.
struct File {
  explicit File(std::string_view bytes) { std::ofstream(path, std::ios::binary) << bytes; }
  ~File() { unlink(path.c_str()); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::filesystem::path path = fmt::format("input-{}", getpid());
};

std::span<const std::byte> span_of(std::string_view bytes) {
  return std::as_bytes(std::span(bytes));
}

/// Removes it. 0 if there is none.
std::size_t take_byte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  const auto first = static_cast<unsigned char>(bytes[0]);
  bytes.remove_prefix(1);
  return first;
}

void read_all(const TensorMap& tensors) {
  for (const auto& [name, tensor] : tensors) bytes_in(tensor);
}

/// A shape that suits the term, with sizes from 0 to 3 that `choice` gives to the letters.
Shape shape_for(std::string_view term, std::size_t choice) {
  Shape shape;
  for (const unsigned char letter : term) {
    if (std::isalpha(letter) != 0) shape.push_back((letter * (choice + 1) / 3 + choice / 64) % 4);
    if (letter == '.' && (choice >> shape.size() % 8) % 2 != 0) shape.push_back(1 + choice % 2);
  }
  return shape;
}

}  // namespace

void parse_onnx(std::string_view bytes) {
  const onnx::Model model = onnx::Model::from_bytes(span_of(bytes));
  succeeds([&] { onnx::Model::from_bytes(span_of(onnx::encoded(model.definition()))); });
  succeeds([&] {
    onnx::proto::Model inlined = model.definition();
    onnx::inline_functions(inlined);
    const onnx::Model rebuilt(std::move(inlined));
  });
  succeeds([&] { onnx::partition(model, {.parts = 2}); });
  succeeds([&] { onnx::partition(model, {}); });
  if (onnx::check(model).is_runnable()) onnx::Session(model, {.threads = 1}).run({});
}

void parse_value(std::string_view bytes) {
  using enum onnx::ValueKind;
  const File file(bytes);
  for (const onnx::ValueKind kind : {Tensor, Sequence, Map, Optional})
    succeeds([&] { bytes_in(onnx::load_value(file.path, kind).value); });
}

void parse_numpy(std::string_view bytes) {
  const File file(bytes);
  read_all(bytes.starts_with("PK") ? load_npz(file.path) : TensorMap{{"", load_npy(file.path)}});
}

void parse_safetensors(std::string_view bytes) {
  read_all(load_safetensors(File(bytes).path).tensors);
}

void parse_wire_header(std::string_view bytes) {
  const mpi::Budget budget(std::size_t{1} << 20);
  const onnx::ValueInfo declared{.dtype = dtype_infos[take_byte(bytes) % dtype_count].dtype};
  succeeds([&] {
    if (mpi::header_for(mpi::admit(bytes, 0, declared, budget), 0) != bytes)
      report("the tensor is not what its header says");
  });
  if (budget.charged() != 0) report("the charge outlives the tensor");
}

void parse_saved_state(std::string_view bytes) {
  succeeds([&] { onnx::BackendHandle("reference").restore_state(bytes); });
  Generator generator(1);
  const std::vector<std::byte> before = generator.save();
  const bool is_restored = succeeds([&] { generator.restore(span_of(bytes)); });
  if (!std::ranges::equal(generator.save(), is_restored ? span_of(bytes) : std::span(before)))
    report("the generator has neither state");
  if (is_restored) std::ignore = generator.uniform({5});
}

void parse_einsum(std::string_view bytes) {
  const std::size_t choice = take_byte(bytes);
  const DType dtype = dtype_infos[take_byte(bytes) % dtype_count].dtype;
  std::vector<Tensor> operands;
  for (const auto term : std::views::split(bytes.substr(0, bytes.find('-')), ',')) {
    const Shape shape = shape_for({term.begin(), term.end()}, choice);
    operands.push_back(broadcast_to(ones({}, dtype), shape));
  }
  bytes_in(einsum(bytes, operands));
}

}  // namespace tenon::fuzz
