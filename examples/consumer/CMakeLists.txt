# The same with CMake, and a tenon that is installed.
cmake_minimum_required(VERSION 3.17)
project(consumer CXX)

find_package(tenon 0.1 REQUIRED)

add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE tenon::onnx)
