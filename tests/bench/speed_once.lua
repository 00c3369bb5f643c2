-- One run for speed.lua. Other builds run this file too, so it uses none of the library's inner modules.
local core = require "gpux.core"
local gpux = require "gpux"

local name, kernels = arg[1], arg[0]:gsub("[^/]*$", "") .. "../kernels/"

-- The time covers reading and lowering the PTX, building the chip, and the launch.
for _, program in ipairs(dofile(kernels .. "programs.lua")) do
  if program.name == name then
    local gpu <close> = gpux.device "v100"
    gpu.code = "ptx" -- as a field, since a build without SASS would refuse the option
    program.run(gpu, function(grid, block, args)
      local start = os.clock()
      local r =
        gpu:launch(gpux.ptx(kernels .. name .. ".ptx"):kernel(name), { grid = grid, block = block, args = args })
      print(os.clock() - start, r.cycles, r.warp_instructions)
    end, program.n)
  end
end
print(core.peak_memory())
