-- Writes a CUDA program that takes the measurements for validate.lua and fit.lua. See docs/measuring.md.
local argparse = require "argparse"
local files = require "gpux.base.files"
local sources = require "gpux.measuring.sources"
local suite = require "gpux.measuring.suite"

local parser = argparse("gpux experiments/measure.lua", "Write a CUDA program that measures a real GPU.")
parser:argument("folder", "Where to write it.")
parser:flag("--quick", "A few small rows: enough to try the program, and too short to measure a real GPU.")
local given = parser:parse { ... }

local kernels, plans = sources.of(given.quick and suite.quick() or suite.full())
files.make_folder(given.folder)
local contents = { { given.folder .. "/kernels.cuh", kernels }, { given.folder .. "/plans.cuh", plans } }
for _, name in ipairs { "measure.cu", "card.cuh", "plan.cuh" } do
  table.insert(contents, { given.folder .. "/" .. name, files.read(files.home .. "/experiments/measure/" .. name) })
end
files.write_all(contents)

print(([[
Copy %s to the GPU's machine, and run there:

  nvcc -O2 -arch=native -o measure measure.cu
  ./measure NAME]]):format(given.folder))
