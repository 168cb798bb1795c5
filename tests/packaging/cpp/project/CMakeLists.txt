cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

find_package(Torchlink ${WANTED} REQUIRED)
add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE Torchlink::torchlink)
