#include "inputs.hpp"

#include <algorithm>
#include <unordered_map>

#include "tenon/archives.hpp"
#include "tenon/files.hpp"
#include "tenon/onnx/session.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

std::string lower_extension(const fs::path& path) {
  std::string extension = path.extension().native();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return extension;
}

/// Nothing if the file is of a kind that holds one tensor.
std::optional<TensorMap> read_archive(const fs::path& path) {
  if (lower_extension(path) == ".npz") return load_npz(path);
  if (lower_extension(path) == ".safetensors") return load_safetensors(path).tensors;
  return std::nullopt;
}

/// From an archive, its only tensor or else the one of that name.
onnx::NamedValue read_value(const fs::path& path, const std::string& name,
                            const std::vector<onnx::ValueInfo>& inputs) {
  const auto input = std::ranges::find(inputs, name, &onnx::ValueInfo::name);
  if (lower_extension(path) == ".pb")
    return onnx::load_value(path, input != inputs.end() ? input->kind : onnx::ValueKind::Tensor);
  const std::optional<TensorMap> archive = read_archive(path);
  if (!archive) return {"", load_npy(path)};
  const auto found = archive->size() == 1 ? archive->begin() : archive->find(name);
  if (found == archive->end()) refuse("{:?} holds no tensor named {:?}", path.native(), name);
  return {name, found->second};
}

/// A session would refuse the same values, but cannot name their files.
class Checker {
 public:
  explicit Checker(const std::vector<onnx::ValueInfo>& inputs) {
    for (const onnx::ValueInfo& input : inputs) inputs_.emplace(input.name, &input);
  }

  onnx::NamedValue operator()(onnx::NamedValue named, const fs::path& path) const {
    const auto found = inputs_.find(named.name);
    if (found != inputs_.end() && !onnx::accepts(*found->second, named.value)) {
      refuse("input {:?}: the model takes {}, {} holds {}", named.name, to_string(*found->second),
             printable(path.native()), type_text(named.value));
    }
    return named;
  }

 private:
  std::unordered_map<std::string_view, const onnx::ValueInfo*> inputs_;
};

fs::path numbered_path(const fs::path& folder, std::string_view stem, std::size_t number) {
  return folder / fmt::format("{}_{}.pb", stem, number);
}

/// Where the name ends in `NAME=FILE`. Both may hold an equals sign, so the model's names come
/// first.
std::size_t find_separator(const std::string& argument,
                           const std::vector<onnx::ValueInfo>& inputs) {
  std::size_t longest = 0;
  for (const onnx::ValueInfo& input : inputs) {
    if (argument.starts_with(input.name + "=")) longest = std::max(longest, input.name.size());
  }
  if (longest != 0) return longest;
  std::error_code ignored;
  return fs::exists(argument, ignored) ? std::string::npos : argument.find('=');
}

onnx::NamedValue read_lone_file(const fs::path& path, const std::vector<onnx::ValueInfo>& inputs) {
  onnx::NamedValue named = read_value(path, inputs.size() == 1 ? inputs[0].name : "", inputs);
  if (inputs.size() == 1) return {inputs[0].name, named.value};
  if (std::ranges::count(inputs, named.name, &onnx::ValueInfo::name) == 0) {
    refuse("the model has {} inputs, so say which one {:?} is: --input NAME=FILE", inputs.size(),
           path.native());
  }
  return named;
}

/// The outputs go by their order, and further values by the names that their files hold.
std::vector<onnx::NamedValue> read_output_folder(const fs::path& folder,
                                                 const std::vector<onnx::ValueInfo>& outputs) {
  std::vector<onnx::NamedValue> named = read_numbered(folder, "output", outputs);
  if (named.empty()) refuse("the folder {:?} has no output_0.pb", folder.native());
  for (std::size_t index = 0; index < std::min(named.size(), outputs.size()); ++index)
    named[index].name = outputs[index].name;
  if (named.size() < outputs.size() ||
      std::ranges::count(named, "", &onnx::NamedValue::name) != 0) {
    refuse("{:?} holds {} outputs, but the model gives {}", folder.native(), named.size(),
           outputs.size());
  }
  return named;
}

std::vector<onnx::NamedValue> read_expected_argument(const std::string& argument,
                                                     const std::vector<onnx::ValueInfo>& outputs) {
  if (const std::size_t separator = find_separator(argument, outputs);
      separator != std::string::npos) {
    const std::string name = argument.substr(0, separator);
    return {{name, read_value(argument.substr(separator + 1), name, outputs).value}};
  }
  if (fs::is_directory(argument)) return read_output_folder(argument, outputs);
  std::vector<onnx::NamedValue> named;
  const std::string only = outputs.size() == 1 ? outputs[0].name : "";
  if (const std::optional<TensorMap> archive = read_archive(argument)) {
    for (const auto& [name, tensor] : *archive) named.push_back({name, tensor});
    if (named.empty()) refuse("{:?} holds no tensor", argument);
  } else {
    named.push_back(read_value(argument, only, outputs));
  }
  // NumPy calls a tensor that was saved without a name arr_0.
  if (named.size() == 1 && (named[0].name.empty() || named[0].name == "arr_0")) {
    if (only.empty()) {
      refuse("the model has {} outputs, so say which one {:?} is: --expected NAME=FILE",
             outputs.size(), argument);
    }
    named[0].name = only;
  }
  return named;
}

}  // namespace

std::vector<onnx::NamedValue> read_numbered(const fs::path& folder, std::string_view stem,
                                            const std::vector<onnx::ValueInfo>& declared) {
  std::vector<onnx::NamedValue> values;
  while (true) {
    const fs::path path = numbered_path(folder, stem, values.size());
    if (!fs::exists(path)) return values;
    const bool is_declared = values.size() < declared.size();
    values.push_back(onnx::load_value(
        path, is_declared ? declared[values.size()].kind : onnx::ValueKind::Tensor));
  }
}

std::vector<onnx::NamedValue> read_input_folder(const fs::path& folder,
                                                const std::vector<onnx::ValueInfo>& inputs) {
  std::vector<onnx::NamedValue> named = read_numbered(folder, "input", inputs);
  // Further files override initializers, and then only their names say which is which.
  const bool goes_by_name = named.size() > inputs.size();
  if (goes_by_name && std::ranges::count(named, "", &onnx::NamedValue::name) != 0) {
    refuse("{:?} holds {} inputs, but the model takes {}", folder.native(), named.size(),
           inputs.size());
  }
  const Checker checked(inputs);
  for (std::size_t index = 0; index < named.size(); ++index) {
    if (!goes_by_name) named[index].name = inputs[index].name;
    checked(named[index], numbered_path(folder, "input", index));
  }
  return named;
}

std::vector<onnx::NamedValue> read_inputs(const std::vector<std::string>& arguments,
                                          const std::vector<onnx::ValueInfo>& inputs) {
  const Checker checked(inputs);
  std::vector<onnx::NamedValue> named;
  for (const std::string& argument : arguments) {
    const std::size_t separator = find_separator(argument, inputs);
    if (separator != std::string::npos) {
      const std::string name = argument.substr(0, separator);
      const fs::path path = argument.substr(separator + 1);
      named.push_back(checked({name, read_value(path, name, inputs).value}, path));
    } else if (fs::is_directory(argument)) {
      const std::vector<onnx::NamedValue> found = read_input_folder(argument, inputs);
      if (found.empty() && !inputs.empty()) refuse("the folder {:?} has no input_0.pb", argument);
      named.insert(named.end(), found.begin(), found.end());
    } else if (const std::optional<TensorMap> archive = read_archive(argument)) {
      const bool is_lone = archive->size() == 1 && inputs.size() == 1;
      for (const auto& [name, tensor] : *archive) {
        named.push_back(checked({is_lone ? inputs[0].name : name, tensor}, argument));
      }
    } else {
      named.push_back(checked(read_lone_file(argument, inputs), argument));
    }
  }
  return named;
}

std::vector<onnx::NamedValue> read_expected(const std::vector<std::string>& arguments,
                                            const std::vector<onnx::ValueInfo>& outputs) {
  std::vector<onnx::NamedValue> named;
  for (const std::string& argument : arguments)
    std::ranges::move(read_expected_argument(argument, outputs), std::back_inserter(named));
  return named;
}

std::size_t request_count(const Arguments& arguments) {
  return std::max<std::size_t>(arguments.requests.size(), 1);
}

std::vector<onnx::NamedValue> read_request(const Arguments& arguments, std::size_t request,
                                           const std::vector<onnx::ValueInfo>& inputs) {
  std::vector<std::string> all = arguments.inputs;
  if (!arguments.requests.empty()) all.push_back(arguments.requests[request]);
  return read_inputs(all, inputs);
}

bool holds_parts(const fs::path& path) {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator(path, ignored),
                             [](const fs::directory_entry& entry) {
                               return entry.path().filename().native().starts_with("part_");
                             });
}

}  // namespace tenon::cli
