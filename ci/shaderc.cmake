# Shortens the build of shaderc. ci/setup has CMake include this in the top project.
function(shorten_build)
  # Most of the time goes to reading the same headers for each of some 200 small files.
  target_precompile_headers(SPIRV-Tools-opt PRIVATE spirv-tools/source/opt/pch_source_opt.h)
  target_precompile_headers(SPIRV-Tools-static PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_SOURCE_DIR}/spirv-tools/source/pch_source.h>")
  # The optimiser is half of the code, and runs only when a user asks for optimised SPIR-V.
  target_compile_options(SPIRV-Tools-opt PRIVATE -Og)
endfunction()
cmake_language(DEFER CALL shorten_build)
