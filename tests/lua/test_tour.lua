-- Each lesson of experiments/tour holds its own theory and tolerances.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}
local TOUR = helpers.home .. "/experiments/tour"

-- The textbook's figures. Theory comes from the presets, so a wrong preset would move both columns.
local THEORY = {
  ["01_warps"] = { "32 lanes +4 ", "last warp +4 " },
  ["02_cores"] = { "32 lanes on 16 cores +2 " },
  ["04_occupancy"] = { "of 64, 32 [^\n]*%% +100 ", "of 32, 32 [^\n]*%% +50 ", "255 registers: resident warps +8 " },
  ["08_peak_flops"] = { "cores at work +16,896 ", "tensor TFLOPS +540%.672 " },
  ["10_all_reduce"] = { "speed%-up +9%.375 " },
}

for _, name in ipairs(files.lua_names(TOUR)) do
  if name ~= "lesson" then
    T["test_" .. name] = function()
      local status, output, errors = helpers.cli(files.shell_quote(("%s/%s.lua"):format(TOUR, name)))
      lu.assertEquals({ status, errors }, { 0, "" }, output)
      lu.assertNotNil(output:find "theory +measured +tolerance\n[^\n]* ok\n", output)
      for _, row in ipairs(THEORY[name] or {}) do
        lu.assertNotNil(output:find(row), row)
      end
      lu.assertStrContains(files.read(helpers.home .. "/docs/tour.md"), name .. ".lua")
    end
  end
end

function T.test_a_lesson_fails_outside_its_tolerance()
  helpers.write("lesson.lua", files.read(TOUR .. "/lesson.lua"))
  for _, case in ipairs { { "104", 0 }, { "96", 0 }, { "106", 1 }, { "94", 1 }, { "0/0", 1 } } do
    local script = 'local l = require "lesson"; l.compare("a", 100, %s, 0.05); l.compare("b", 1, 1, 0); l.report ""'
    local status, output = helpers.cli(files.shell_quote(helpers.write("tolerance.lua", script:format(case[1]))))
    lu.assertEquals({ status, output:find "FAILED" ~= nil }, { case[2], case[2] == 1 }, case[1])
  end
end

return T
