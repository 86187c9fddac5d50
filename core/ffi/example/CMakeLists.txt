cmake_minimum_required(VERSION 3.18)
project(qnnscope_example C)

include(../qnnscope.cmake)

add_executable(app app.c qnn.c)
target_link_libraries(app PRIVATE qnnscope)
