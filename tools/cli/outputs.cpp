#include "outputs.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "tenon/archives.hpp"
#include "tenon/files.hpp"
#include "tenon/ops/reduction.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

constexpr std::int64_t most_shown_in_full = 64;

constexpr std::size_t most_items = 8;

/// The first items of a list, and how many more there are.
template <class Item, class Text>
std::string listed(const std::vector<Item>& items, const Text& text) {
  std::string line;
  for (std::size_t index = 0; index < std::min(items.size(), most_items); ++index)
    line += (index == 0 ? "" : ", ") + text(items[index]);
  return items.size() > most_items
             ? fmt::format("[{}, and {} more]", line, items.size() - most_items)
             : "[" + line + "]";
}

std::string value_text(const onnx::Value& value) {
  switch (value.kind()) {
    case onnx::ValueKind::Tensor:
      return value.tensor().numel() <= most_shown_in_full ? to_string(value.tensor())
                                                          : type_text(value);
    case onnx::ValueKind::Strings:
      return listed(value.strings().values,
                    [](const std::string& text) { return fmt::format("{:?}", text); });
    case onnx::ValueKind::Sequence: return listed(value.items(), value_text);
    case onnx::ValueKind::Map:
      return fmt::format("{{{}: {}}}", value_text(value.keys()), value_text(value.values()));
    default: return "none";
  }
}

void print_summary(const onnx::NamedValue& output) {
  fmt::print("{}: {}\n", printable(output.name), type_text(output.value));
  if (output.value.kind() != onnx::ValueKind::Tensor) {
    fmt::print("{}\n", value_text(output.value));
    return;
  }
  const Tensor& tensor = output.value.tensor();
  if (tensor.numel() <= most_shown_in_full) {
    fmt::print("{}\n", tensor);
    return;
  }
  const Tensor values = tensor.to(arithmetic_dtype(tensor.dtype())).reshape({-1});
  if (!is_complex(values.dtype())) fmt::print("  min {}, max {},", min(values), max(values));
  fmt::print(" mean {}\n  first values {}\n", mean(values), values.slice(0, {.stop = 6}));
}

/// Makes file names that stay inside their folder and differ from each other, whatever the case.
class FileNames {
 public:
  std::string stem_for(std::string name) {
    name.resize(std::min<std::size_t>(name.size(), 200));
    std::ranges::replace_if(
        name,
        [](unsigned char letter) {
          return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
        },
        '_');
    if (name.empty() || name[0] == '.' || name[0] == '-') name.insert(name.begin(), '_');
    std::string stem = name;
    while (!copies_.emplace(lower_case(stem), 1).second)
      stem = fmt::format("{}_{}", name, ++copies_[lower_case(name)]);
    return stem;
  }

 private:
  static std::string lower_case(std::string stem) {
    std::ranges::transform(stem, stem.begin(),
                           [](unsigned char letter) { return std::tolower(letter); });
    return stem;
  }

  /// For each stem that is taken, the last number that was put after it.
  std::map<std::string, int> copies_;
};

void write_together(const onnx::Outputs& outputs, const std::filesystem::path& path) {
  Safetensors contents;
  for (const auto& [name, value] : outputs) contents.tensors[name] = value;
  save_safetensors(path, contents);
  fmt::print("wrote {}\n", printable(path.native()));
}

void write_outputs(const onnx::Outputs& outputs, const std::vector<onnx::ValueInfo>& types,
                   const Arguments& arguments, const std::filesystem::path& folder) {
  for (const auto& [name, value] : outputs) {
    if (arguments.format == "pb" || value.kind() == onnx::ValueKind::Tensor) continue;
    refuse("output {:?} is {}, which only --format pb can hold", name, type_text(value));
  }
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) refuse("cannot make the folder {:?}: {}", folder.native(), failure.message());
  if (arguments.format == "safetensors") {
    write_together(outputs, folder / "outputs.safetensors");
    return;
  }
  FileNames names;
  std::size_t number = 0;
  for (const onnx::NamedValue& output : outputs) {
    const bool is_numbered = arguments.format == "pb";
    const auto path = folder / (is_numbered ? fmt::format("output_{}.pb", number++)
                                            : names.stem_for(output.name) + ".npy");
    try {
      is_numbered ? onnx::save_value(path, output, types[number - 1])
                  : save_npy(path, output.value);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("output {:?}: {}", output.name, error.what()));
    }
    fmt::print("wrote {} to {}\n", printable(output.name), printable(path.native()));
  }
}

}  // namespace

void deliver(const onnx::Outputs& outputs, const std::vector<onnx::ValueInfo>& types,
             const Arguments& arguments, std::size_t request) {
  std::filesystem::path folder = arguments.output;
  if (!arguments.requests.empty()) {
    fmt::print("request {}\n", request);
    folder /= std::to_string(request);
  }
  for (const onnx::NamedValue& output : outputs) print_summary(output);
  if (!arguments.output.empty()) write_outputs(outputs, types, arguments, folder);
}

}  // namespace tenon::cli
