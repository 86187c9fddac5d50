# Builds qnnscope's C library with cargo, as the target `qnnscope`:
#
#   include(path/to/qnnscope/core/ffi/qnnscope.cmake)
#   target_link_libraries(my_app PRIVATE qnnscope)
#
# Under the NDK the Rust target follows ANDROID_ABI. Install it with `rustup target add`.

set(QNNSCOPE_RUST_TARGET "" CACHE STRING "Rust target, where it is neither Android's nor the host's")
set(QNNSCOPE_CARGO_PROFILE embedded CACHE STRING "Cargo profile")
set(QNNSCOPE_CARGO_FLAGS "" CACHE STRING "More arguments for cargo build")
set(QNNSCOPE_TARGET_DIR "${CMAKE_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
option(QNNSCOPE_WITH_QNN "Read an app's QNN profile handle. Turn it off for firmware: it needs an operating system" ON)

function(qnnscope_add_library)
  set(target "${QNNSCOPE_RUST_TARGET}")
  if(ANDROID_ABI AND NOT target)
    set(target_arm64-v8a aarch64-linux-android)
    set(target_armeabi-v7a armv7-linux-androideabi)
    set(target_x86_64 x86_64-linux-android)
    set(target_x86 i686-linux-android)
    set(target "${target_${ANDROID_ABI}}")
  endif()

  set(flags --locked --profile ${QNNSCOPE_CARGO_PROFILE} --target-dir "${QNNSCOPE_TARGET_DIR}" ${QNNSCOPE_CARGO_FLAGS})
  if(target)
    list(APPEND flags --target ${target})
  endif()
  if(NOT QNNSCOPE_WITH_QNN)
    list(APPEND flags --no-default-features)
  endif()
  string(REGEX REPLACE "^dev$" debug folder "${QNNSCOPE_CARGO_PROFILE}")
  set(name "${CMAKE_STATIC_LIBRARY_PREFIX}qnnscope_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
  get_filename_component(library "${QNNSCOPE_TARGET_DIR}/${target}/${folder}/${name}" ABSOLUTE)

  # Cargo knows best whether anything has changed, so it is always asked.
  find_program(QNNSCOPE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  add_custom_target(qnnscope_cargo
    COMMAND "${QNNSCOPE_CARGO}" build --package qnnscope-ffi ${flags}
    WORKING_DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}"
    BYPRODUCTS "${library}"
    VERBATIM)

  add_library(qnnscope STATIC IMPORTED GLOBAL)
  add_dependencies(qnnscope qnnscope_cargo)
  set_target_properties(qnnscope PROPERTIES IMPORTED_LOCATION "${library}")
  target_include_directories(qnnscope INTERFACE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include")
  if(QNNSCOPE_WITH_QNN)
    find_package(Threads REQUIRED)
    target_compile_definitions(qnnscope INTERFACE QNNSCOPE_WITH_QNN)
    target_link_libraries(qnnscope INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m $<$<PLATFORM_ID:Android>:log>)
  endif()
endfunction()

qnnscope_add_library()
