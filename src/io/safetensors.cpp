// The safetensors format: the length of a JSON header, the header, and the elements.
#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "io/file_reader.hpp"
#include "io/six_bit_floats.hpp"
#include "tenon/archives.hpp"

namespace tenon {
namespace {

using namespace detail;
using Json = nlohmann::json;

constexpr std::uint64_t longest_header = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

struct TypeName {
  DType dtype;
  std::string_view name;
};

using enum DType;
// clang-format off
constexpr auto type_names = std::to_array<TypeName>({
    {Bool, "BOOL"}, {I8, "I8"}, {I16, "I16"}, {I32, "I32"}, {I64, "I64"},
    {U8, "U8"}, {U16, "U16"}, {U32, "U32"}, {U64, "U64"},
    {F16, "F16"}, {BF16, "BF16"}, {F32, "F32"}, {F64, "F64"}, {C64, "C64"},
    {F8E4M3FN, "F8_E4M3"}, {F8E4M3FNUZ, "F8_E4M3FNUZ"}, {F8E5M2, "F8_E5M2"},
    {F8E5M2FNUZ, "F8_E5M2FNUZ"}, {F8E8M0, "F8_E8M0"}, {F4E2M1, "F4"},
    {F6E2M3, "F6_E2M3"}, {F6E3M2, "F6_E3M2"},
});
// clang-format on

/// Puts the errors of the JSON library under one of our codes.
template <class Action>
auto with_json_errors(ErrorCode code, const Action& action) {
  try {
    return action();
  } catch (const Json::exception& error) {
    fail(code, "the header is not valid: {}", escaped(error.what()));
  }
}

std::vector<std::int64_t> counts_in(const Json& entry, const char* key) {
  const Json& list = entry.at(key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count))
    malformed("its {} is not a list of counts", key);
  return list;
}

/// Its offsets count from `start`.
Tensor parse_entry(const Json& entry, const FileReader& contents, std::size_t start) {
  const std::string name = entry.at("dtype");
  const auto* type = std::ranges::find(type_names, name, &TypeName::name);
  if (type == type_names.end())
    fail(ErrorCode::Unsupported, "tenon has no dtype for {}", detail::quoted(name));
  const Layout layout = Layout::contiguous(type->dtype, counts_in(entry, "shape"));
  const Layout stored = stored_layout(layout);
  const std::size_t size = dense_bytes(stored.dtype, stored.shape);
  const std::vector<std::int64_t> ends = counts_in(entry, "data_offsets");
  if (ends.size() != 2 || ends[1] - ends[0] != static_cast<std::int64_t>(size)) {
    malformed("{} takes {} bytes, but its offsets are {}", describe(layout.dtype, layout.shape),
              size, IntList(ends));
  }
  if (std::cmp_greater(ends[1], contents.size() - start)) {
    malformed("the file is cut off: the data ends at byte {} of {}", ends[1],
              contents.size() - start);
  }
  return from_stored(contents.tensor(start + ends[0], stored), layout);
}

/// The JSON library would keep the last entry of a name, and hold any amount of nesting.
Json parse_header(std::string_view text) {
  constexpr std::size_t memory_per_byte = 16;
  check_room(text.size(), memory_per_byte);
  std::set<std::string> names;
  const auto survey = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    check_depth("the lists of its header", depth);
    if (depth == 1 && event == Json::parse_event_t::key && !names.insert(parsed).second)
      malformed("two entries are named {}", detail::quoted(parsed.get<std::string>()));
    return depth == 0;
  };
  return with_json_errors(ErrorCode::InvalidFile, [&] {
    std::ignore = Json::parse(text, survey);
    return Json::parse(text);
  });
}

Safetensors parse_safetensors(const FileReader& file) {
  std::uint64_t length = 0;
  const SharedBytes start = file.bytes(0, sizeof length + 1);
  if (start.view.size() <= sizeof length || start.view.back() != '{')
    malformed("it is not a safetensors file");
  std::memcpy(&length, start.view.data(), sizeof length);
  if (length > longest_header) {
    fail(ErrorCode::LimitExceeded, "its header has {} bytes, past the limit of {}", length,
         longest_header);
  }
  if (length > file.size() - sizeof length) malformed("it is cut off inside its header");

  const Json header = parse_header(file.bytes(sizeof length, length).view);
  Safetensors contents;
  for (const auto& item : header.items()) {
    const auto read = [&] {
      if (item.key() != metadata_key) {
        contents.tensors[item.key()] = parse_entry(item.value(), file, sizeof length + length);
      } else if (!item.value().is_null()) {
        item.value().get_to(contents.metadata);
      }
    };
    explained([&] { return "entry " + detail::quoted(item.key()); },
              [&] { with_json_errors(ErrorCode::InvalidFile, read); });
  }
  return contents;
}

/// For each file of a sharded model, the tensors that its index lists there.
std::map<std::string, std::vector<std::string>> parse_index(const FileReader& file) {
  const Json index = parse_header(file.bytes(0, file.size()).view);
  if (!index.contains("weight_map") || !index["weight_map"].is_object())
    malformed("it is not the index of a sharded model: it has no weight_map");
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& item : index["weight_map"].items()) {
    const std::string shard = item.value().is_string() ? item.value().get<std::string>() : "";
    const std::filesystem::path path(shard);
    if (shard.empty() || shard.find('\0') != std::string::npos || path.is_absolute() ||
        std::ranges::count(path, "..") != 0)
      malformed("the shard of {} is not a file in the index's folder", detail::quoted(item.key()));
    shards[path.lexically_normal()].push_back(item.key());
  }
  return shards;
}

Safetensors load_shards(const std::filesystem::path& index, const ReadOptions& options) {
  const auto shards = within_memory([&] {
    const FileReader file(index);
    return explained([&] { return quoted_path(index); }, [&] { return parse_index(file); });
  });
  Safetensors whole;
  for (const auto& [shard, names] : shards) {
    const std::filesystem::path path = index.parent_path() / shard;
    Safetensors part = parse_file(path, options, Format::Safetensors, parse_safetensors);
    for (const std::string& name : names) {
      if (!whole.tensors.insert(part.tensors.extract(name)).inserted)
        malformed("{}: it lacks {}, which the index lists", quoted_path(path),
                  detail::quoted(name));
    }
    whole.metadata.merge(part.metadata);
  }
  return whole;
}

Json entry_for(const std::string& name, const Tensor& tensor, std::size_t offset, std::size_t end) {
  const auto* type = std::ranges::find(type_names, tensor.dtype(), &TypeName::dtype);
  if (type == type_names.end()) {
    fail(ErrorCode::Unsupported, "tensor {}: safetensors has no dtype for {}", detail::quoted(name),
         tensor.dtype());
  }
  if (name == metadata_key)
    reject("tensor {}: safetensors reserves that name", detail::quoted(name));
  if (tensor.numel() % 8 * encoding_bits(tensor.dtype()) % 8 != 0) {
    reject("tensor {}: in safetensors, {} must fill whole bytes", detail::quoted(name),
           tensor.dtype());
  }
  return {{"dtype", type->name},
          {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
          {"data_offsets", {offset, end}}};
}

}  // namespace

Safetensors load_safetensors(const std::filesystem::path& path, const ReadOptions& options) {
  if (path.extension() == ".json") return load_shards(path, options);
  return parse_file(path, options, Format::Safetensors, parse_safetensors);
}

void save_safetensors(const std::filesystem::path& path, const Safetensors& contents) {
  // The format allows no gaps, so it is the widest elements coming first that aligns them all.
  std::vector<std::pair<std::string, Tensor>> ordered(contents.tensors.begin(),
                                                      contents.tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& entry) { return itemsize(entry.second.dtype()); });

  Json header = Json::object();
  if (!contents.metadata.empty()) header[metadata_key] = contents.metadata;
  std::vector<std::string_view> pieces(2);
  std::size_t offset = 0;
  for (auto& [name, tensor] : ordered) {
    Tensor stored = to_stored(tensor);
    header[name] = entry_for(name, tensor, offset, offset + stored.nbytes());
    tensor = std::move(stored);
    pieces.push_back(bytes_of(tensor));
    offset += tensor.nbytes();
  }
  std::string text = with_json_errors(ErrorCode::InvalidArgument, [&] { return header.dump(); });
  text.append((8 - (text.size() % 8)) % 8, ' ');
  const std::uint64_t length = text.size();
  if (length > longest_header)
    fail(ErrorCode::LimitExceeded, "a header of {} bytes is past the limit of {}", length,
         longest_header);
  pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  pieces[1] = text;
  write_file(path, pieces);
}

}  // namespace tenon
