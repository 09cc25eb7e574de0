#include "inputs.hpp"

#include <algorithm>

#include "tenon/files.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

onnx::NamedValue read_tensor(const fs::path& path) {
  std::string extension = path.extension().native();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (extension == ".pb") return onnx::load_tensor(path);
  return {"", load_npy(path)};
}

/// Where the name ends in `NAME=FILE`. Both may hold an equals sign, so the model's names come
/// first.
std::size_t find_separator(const std::string& argument,
                           const std::vector<onnx::ValueInfo>& inputs) {
  for (const onnx::ValueInfo& input : inputs) {
    if (argument.starts_with(input.name + "=")) return input.name.size();
  }
  return fs::exists(argument) ? std::string::npos : argument.find('=');
}

onnx::NamedValue read_lone_file(const fs::path& path, const std::vector<onnx::ValueInfo>& inputs) {
  onnx::NamedValue named = read_tensor(path);
  if (inputs.size() == 1) return {inputs[0].name, named.value};
  if (std::ranges::count(inputs, named.name, &onnx::ValueInfo::name) == 0) {
    refuse("the model has {} inputs, so say which one {:?} is: --input NAME=FILE", inputs.size(),
           path.native());
  }
  return named;
}

}  // namespace

std::vector<Tensor> read_numbered(const fs::path& folder, std::string_view stem) {
  std::vector<Tensor> tensors;
  while (true) {
    const fs::path path = folder / fmt::format("{}_{}.pb", stem, tensors.size());
    if (!fs::exists(path)) return tensors;
    tensors.push_back(onnx::load_tensor(path).value);
  }
}

std::vector<onnx::NamedValue> read_input_folder(const fs::path& folder,
                                                const std::vector<onnx::ValueInfo>& inputs) {
  const std::vector<Tensor> tensors = read_numbered(folder, "input");
  if (tensors.size() > inputs.size()) {
    refuse("{:?} holds {} inputs, but the model takes {}", folder.native(), tensors.size(),
           inputs.size());
  }
  std::vector<onnx::NamedValue> named;
  named.reserve(tensors.size());
  for (const Tensor& tensor : tensors) named.push_back({inputs[named.size()].name, tensor});
  return named;
}

std::vector<onnx::NamedValue> read_inputs(const std::vector<std::string>& arguments,
                                          const std::vector<onnx::ValueInfo>& inputs) {
  std::vector<onnx::NamedValue> named;
  for (const std::string& argument : arguments) {
    const std::size_t separator = find_separator(argument, inputs);
    if (separator != std::string::npos) {
      named.push_back(
          {argument.substr(0, separator), read_tensor(argument.substr(separator + 1)).value});
    } else if (fs::is_directory(argument)) {
      std::ranges::move(read_input_folder(argument, inputs), std::back_inserter(named));
    } else {
      named.push_back(read_lone_file(argument, inputs));
    }
  }
  return named;
}

}  // namespace tenon::cli
