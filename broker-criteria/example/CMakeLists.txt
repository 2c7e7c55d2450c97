cmake_minimum_required(VERSION 3.20)
project(choose LANGUAGES CXX)

find_package(ecos REQUIRED)
add_executable(choose main.cpp)
target_link_libraries(choose PRIVATE ecos::criteria)
