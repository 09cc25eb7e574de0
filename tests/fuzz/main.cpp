// The entry points of libFuzzer. TENON_FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "fuzz/targets.hpp"
#include "onnx/format/model_proto.hpp"
#include "tenon/stop.hpp"
#include "tenon/tenon.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace tenon::fuzz {
namespace {

using Target = void (*)(std::string_view);

/// Far below what libFuzzer allows, so that what escapes these is a finding.
constexpr Limits limits{.nodes = 20'000, .bytes = std::size_t{32} << 20};
constexpr std::chrono::milliseconds time_limit{80};

Target chosen_target() {
  static const Target target = [] {
    const std::map<std::string, Target> targets{
        {"onnx", parse_onnx},        {"value", parse_value},
        {"numpy", parse_numpy},      {"safetensors", parse_safetensors},
        {"wire", parse_wire_header}, {"state", parse_saved_state},
        {"einsum", parse_einsum},    {"graph", run_case}};
    const char* name = std::getenv("TENON_FUZZ_TARGET");
    set_threads(1);
    set_cache_limit(0);
    return targets.at(name != nullptr ? name : "graph");
  }();
  return target;
}

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// The corpus drifts to large cases, so half of the mutants are made afresh from these.
std::string_view some_seed(unsigned choice) {
  static const std::vector<detail::SharedBytes> seeds = [] {
    std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator("seeds"), {});
    std::ranges::sort(paths);
    std::vector<detail::SharedBytes> files(paths.size());
    std::ranges::transform(paths, files.begin(),
                           [](const auto& path) { return detail::InputFile(path).map(); });
    return files;
  }();
  return seeds[choice % seeds.size()].view;
}

/// Returns the size of the new case, or 0 if there is none.
std::size_t write_mutant(std::string_view bytes, std::string_view other,
                         std::span<std::uint8_t> room, unsigned seed) {
  const LimitGuard guard(limits);
  const auto parse = [](std::string_view own) { return onnx::parse_model_proto({own, nullptr}); };
  std::string mutant;
  succeeds([&] {
    onnx::proto::Model model = parse(bytes);
    const auto lender = other.empty() ? std::nullopt : std::optional(parse(other));
    mutate(model, lender ? &*lender : nullptr, seed);
    mutant = onnx::encoded(model);
  });
  if (mutant.size() > room.size()) return 0;
  std::ranges::copy(mutant, room.begin());
  return mutant.size();
}

}  // namespace

void report(std::string_view fault) {
  fmt::print(stderr, "FAULT: {:?}\n", fault);
  std::abort();
}

bool succeeds(detail::FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const auto is_control = [](unsigned char byte) {
      return (byte < ' ' && byte != '\n') || byte == 0x7f;
    };
    if (message.empty() || std::ranges::any_of(message, is_control)) report(message);
    return false;
  }
}

std::string bytes_in(const onnx::Value& value) {
  std::string bytes;
  switch (value.kind()) {
    case onnx::ValueKind::Tensor: return std::string(detail::bytes_of(value.tensor().contiguous()));
    case onnx::ValueKind::Map: return bytes_in(value.keys()) + bytes_in(value.values());
    case onnx::ValueKind::Strings:
      for (const std::string& text : value.strings().values) bytes += text;
      break;
    case onnx::ValueKind::Sequence:
      for (const onnx::Value& item : value.items()) bytes += bytes_in(item);
      break;
    default: break;
  }
  return bytes;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Target target = chosen_target();
  const LimitGuard guard(limits);
  const auto start = std::chrono::steady_clock::now();
  const StopGuard stop({.deadline = start + time_limit});
  succeeds([&] { target(text_of(data, size)); });
  // A slow input is kept out of the corpus, since its mutants would take all the time.
  return std::chrono::steady_clock::now() - start < time_limit / 5 ? 0 : -1;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  const bool is_graph = chosen_target() == run_case;
  if (is_graph || (chosen_target() == parse_onnx && seed % 8 == 0)) {
    const std::string_view parent =
        is_graph && seed % 2 == 0 ? some_seed(seed / 2) : text_of(data, size);
    if (const std::size_t written = write_mutant(parent, {}, {data, room}, seed)) return written;
  }
  return is_graph && size > 1 ? size : LLVMFuzzerMutate(data, size, room);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* other, std::size_t other_size,
                                                 std::uint8_t* mutant, std::size_t room,
                                                 unsigned seed) {
  if (chosen_target() != run_case || seed % 8 != 0) return 0;
  return write_mutant(text_of(data, size), text_of(other, other_size), {mutant, room}, seed);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::fuzz
