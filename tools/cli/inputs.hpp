// Reading the tensors that the command line names.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "tenon/onnx/model.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::cli {

/// `folder/stem_0.pb`, `folder/stem_1.pb`, and so on while they exist, each of the kind declared.
std::vector<onnx::NamedValue> read_numbered(const std::filesystem::path& folder,
                                            std::string_view stem,
                                            const std::vector<onnx::ValueInfo>& declared);

/// A folder of `input_0.pb`, ... in the order of `inputs`.
std::vector<onnx::NamedValue> read_input_folder(const std::filesystem::path& folder,
                                                const std::vector<onnx::ValueInfo>& inputs);

/// All the values of `--input`.
std::vector<onnx::NamedValue> read_inputs(const std::vector<std::string>& arguments,
                                          const std::vector<onnx::ValueInfo>& inputs);

/// All the values of `--expected`. They may have other names than `outputs`.
std::vector<onnx::NamedValue> read_expected(const std::vector<std::string>& arguments,
                                            const std::vector<onnx::ValueInfo>& outputs);

/// Without `--request` there is one.
std::size_t request_count(const Arguments& arguments);
/// Its own inputs, and those of `--input`.
std::vector<onnx::NamedValue> read_request(const Arguments& arguments, std::size_t request,
                                           const std::vector<onnx::ValueInfo>& inputs);

/// Whether it is a folder with a part of a model in it. A machine may have only its own.
bool holds_parts(const std::filesystem::path& path);

}  // namespace tenon::cli
