find_package(Lua 5.4 EXACT REQUIRED)

# Finds a library and its header, and adds them to `includes` and `libraries`.
macro(need name header package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "gpux needs lib${name} with its header ${header}; on Debian or Ubuntu, install ${package}")
  endif()
  list(APPEND includes ${${name}_INCLUDE_DIR})
  list(APPEND libraries ${${name}_LIBRARY})
endmacro()
need(xxhash xxhash.h libxxhash-dev)
need(zstd zstd.h libzstd-dev)
need(lz4 lz4.h liblz4-dev)
need(lzma lzma.h liblzma-dev)
need(elf gelf.h libelf-dev)
need(iberty libiberty/demangle.h libiberty-dev) # an archive, which must be position-independent

set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE hashed CONFIGURE_DEPENDS RELATIVE ${root} ${root}/engine/*.[ch] ${root}/bindings/*.[ch])
list(APPEND hashed CMakeLists.txt engine/CMakeLists.txt bindings/CMakeLists.txt)
file(CONFIGURE OUTPUT hashed.cmake CONTENT "set(hashed ${hashed})")
list(TRANSFORM hashed PREPEND ${root}/)
add_custom_command(
  OUTPUT engine_hash.h
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DSOURCES=${CMAKE_CURRENT_BINARY_DIR}/hashed.cmake
          -DOUTPUT=engine_hash.h -P ${CMAKE_CURRENT_SOURCE_DIR}/engine_hash.cmake
  DEPENDS ${hashed} ${CMAKE_CURRENT_BINARY_DIR}/hashed.cmake engine_hash.cmake
  VERBATIM)

# gpux.core, for the executable and for the module that stock Lua loads. Each brings its own engine.
file(GLOB sources CONFIGURE_DEPENDS lua/*.c)
add_library(gpux_core OBJECT ${sources} engine_hash.h)
make_shareable(gpux_core)
target_include_directories(gpux_core PUBLIC . ${root}/engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gpux_core SYSTEM PUBLIC ${LUA_INCLUDE_DIR} PRIVATE ${includes})
target_compile_definitions(gpux_core PUBLIC _DEFAULT_SOURCE _GNU_SOURCE)
target_link_libraries(gpux_core PUBLIC ${libraries} rt m)

add_executable(gpux cli/main.c)
target_compile_definitions(gpux PRIVATE GPUX_HOME="${PROJECT_SOURCE_DIR}")
target_link_libraries(gpux PRIVATE gpux_core gpux_engine ${LUA_LIBRARIES})
set_target_properties(gpux PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Only a shortcut, so the build goes on without it.
add_custom_command(TARGET gpux POST_BUILD
  COMMAND gpux ${CMAKE_CURRENT_SOURCE_DIR}/cli/compile.lua ${PROJECT_BINARY_DIR}/library.luac || ${CMAKE_COMMAND} -E true
  VERBATIM)
if(has_lto)
  set_target_properties(gpux gpux_core PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

# The shims are loaded into other people's programs, so they are never built with sanitizers.
set(shim_folder ${PROJECT_BINARY_DIR}/cudart)
target_compile_definitions(gpux PRIVATE GPUX_SHIM_FOLDER="${shim_folder}")
find_package(Threads REQUIRED)
function(add_shim library version)
  string(REGEX MATCH "^[0-9]+" major ${version})
  set(name ${library}${major})
  # What threads.c interposes has no version, so that it matches any that a program asks for.
  file(CONFIGURE OUTPUT ${name}.map CONTENT "lib${library}.so.${version} { global: cuda*; __cuda*; };")
  add_library(${name} SHARED ${ARGN})
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE CUDART_MAJOR=${major})
  target_compile_options(${name} PRIVATE -fno-sanitize=all -fvisibility=hidden)
  target_link_options(${name} PRIVATE -fno-sanitize=all "LINKER:-z,nodelete"
                                      "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map")
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${library} SUFFIX .so.${version}
                                           LIBRARY_OUTPUT_DIRECTORY ${shim_folder})
  add_dependencies(gpux ${name})
endfunction()
file(GLOB runtime_sources CONFIGURE_DEPENDS cudart/*.c)
foreach(version 11.0 12 13)
  add_shim(cudart ${version} ${runtime_sources})
endforeach()
add_shim(cuda 1 cudart/driver/driver.c cudart/client.c)
