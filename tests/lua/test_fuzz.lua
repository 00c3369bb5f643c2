-- The Lua targets of tests/fuzz, without libFuzzer: they pass on their seeds, and know a fault when they meet one.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local FUZZ = helpers.home .. "/tests/fuzz"

local SCRIPT = [[
local fuzz = os.getenv "GPUX_FUZZ_ROOT" .. "/tests/fuzz"
package.path = ("%s/../lua/?.lua;%s"):format(fuzz, package.path)
local seeds = dofile(("%s/seeds/%s.lua"):format(fuzz, os.getenv "GPUX_FUZZ_TARGET"))
local sabotage, run = load(arg[1]), dofile(fuzz .. "/start.lua")
sabotage()
for _, seed in ipairs(seeds) do
  run(seed)
end
io.write(#seeds)
]]

local function run_seeds(target, sabotage)
  helpers.write("seeds.lua", SCRIPT)
  local quote = files.shell_quote
  local command =
    "PATH=/nowhere CUDA_HOME=/nowhere GPUX_FUZZ_WORK=. GPUX_FUZZ_ROOT=%s GPUX_FUZZ_TARGET=%s %s seeds.lua %s"
  return helpers.shell(command:format(quote(helpers.home), target, quote(helpers.gpux), quote(sabotage or "")))
end

function T.test_each_target_passes_on_its_seeds()
  for _, target in ipairs(files.lua_names(FUZZ .. "/lua")) do
    local _, count, errors = run_seeds(target)
    lu.assertTrue((tonumber(count) or 0) > 0, errors)
  end
end

function T.test_faults_are_told_from_refusals()
  for sabotage, fault in pairs {
    ['require("gpux.data.lines").open = function() return {} end'] = "attempt to index",
    ['require("gpux.data.lines").open = function() error("not enough memory", 0) end'] = "needs more memory",
    ['require("gpux.data.source").text = function() io.open("x", "w") end'] = "led to writing x",
  } do
    lu.assertStrContains(select(3, run_seeds("matrix", sabotage)), fault)
  end
end

return T
