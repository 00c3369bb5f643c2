# Each C file is a libFuzzer program, which only `run` links. See docs/testing.md.
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(unlinked PRIVATE ${sources})
target_include_directories(unlinked SYSTEM PRIVATE ${LUA_INCLUDE_DIR})

if(GPUX_FUZZ)
  find_package(Lua 5.4 EXACT REQUIRED)
  foreach(file ${sources})
    get_filename_component(name ${file} NAME_WE)
    add_executable(fuzz_${name} ${file})
    target_link_libraries(fuzz_${name} PRIVATE gpux_core gpux_engine ${LUA_LIBRARIES})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
