// What the fuzzer drives. A target may throw `tenon::Error`; any other end but a return is a fault.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/function_ref.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::fuzz {

/// Whether `action` returned. Ends the process if it threw an Error that is unfit to print.
bool succeeds(detail::FunctionRef<void()> action);
[[noreturn]] void report(std::string_view fault);

/// Reads every element.
std::string bytes_in(const onnx::Value& value);

void parse_onnx(std::string_view bytes);
void parse_value(std::string_view bytes);
void parse_numpy(std::string_view bytes);
void parse_safetensors(std::string_view bytes);
void parse_wire_header(std::string_view bytes);
void parse_saved_state(std::string_view bytes);
void parse_einsum(std::string_view bytes);

/// A case is a model in which every input has an initializer, which is fed in its place. The
/// metadata "mode" chooses the options of the session.
void run_case(std::string_view bytes);

/// A case that differs a little, and is still well formed as a rule. `other` may lend its nodes.
void mutate(onnx::proto::Model& model, const onnx::proto::Model* other, std::uint32_t seed);

}  // namespace tenon::fuzz
