-- Kernels from CUDA C++. Compiling takes seconds, so it happens only with GPUX_SLOW_TESTS set. Otherwise
-- gpux reads the options, and then says that the compiler is missing.
local common = require "common"
local gpux = require "gpux"

local SOURCE = [[
  #include <factor.h>
  template <class T> __global__ void scale(T *x) { x[threadIdx.x] *= FACTOR * EXTRA; }
  template __global__ void scale<float>(float *);]]
common.write("factor.h", "#define FACTOR 3\n")

local compiles = os.getenv "GPUX_SLOW_TESTS" and common.is_installed "nvcc"
local has_compiled, module = pcall(gpux.cuda, {
  text = SOURCE,
  name = "scale.cu",
  target = "sm_80",
  defines = { EXTRA = 2 },
  includes = { "." },
  flags = "-std=c++17",
  debug = false,
  line_info = true,
  fast_math = true,
  nvcc = compiles and "nvcc" or "./absent-nvcc",
})
if not compiles then
  assert(not has_compiled)
  common.contains(module, "absent-nvcc")
  print "skipped: compiling needs nvcc and GPUX_SLOW_TESTS"
  return
end
assert(has_compiled, module)

local gpu <close> = gpux.device(common.small)
local x = gpu:array("f32", 32, 1)
local r = gpu:launch(module:kernel "scale<float>", { grid = 1, block = 32, args = { x } })
common.same({ x:get(31), r.registers_from }, { 6, "ptxas" })
