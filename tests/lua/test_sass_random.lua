-- Random kernels give the same output from PTX and from ptxas's machine code, on each target.
--
-- GPUX_SEEDS=FIRST-LAST tries other seeds than the usual few.
local core = require "gpux.core"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local isa = require "gpux.arch.isa"
local lu = require "luaunit"
local ptxas_options = require "gpux.cuda.ptxas_options"
local random_ptx = require "random_ptx"

local T = {}

local SEEDS = os.getenv "GPUX_SEEDS" or "0-9"
local FIRST, LAST = tonumber(SEEDS:match "^%d+"), tonumber(SEEDS:match "%d+$")

-- Kernels share a module because nvdisasm is slow to start. Modules take turns with ptxas's levels.
local KERNELS_IN_MODULE, LEVELS = 10, { "3", "3", "3", "1", "3", "3", "3", "0" }

local WORDS = random_ptx.BLOCKS * random_ptx.THREADS * random_ptx.ROW_WORDS

local function output_of(kernel, target, code, lanes, timing)
  local gpu <close> = gpux.device(helpers.at_width(lanes):with { ["sm.isa"] = "sm_" .. target })
  local input, output = gpu:array("u8", { random_ptx.INPUT:byte(1, -1) }), gpu:array("u32", WORDS)
  local result = gpu:launch(kernel, {
    grid = random_ptx.BLOCKS,
    block = random_ptx.THREADS,
    args = { input, output, 0x40091eb851eb851f, 0x40490fdb, 0x4248 },
    code = code,
    timing = timing,
    stack = 8192,
  })
  lu.assertEquals(result.isa, code == "sass" and "sm_" .. target or nil)
  return core.bytes_of(output)
end

local function assert_same(output, expected)
  for word = 0, output == expected and -1 or WORDS - 1 do
    local got, wanted = ("<I4"):unpack(output, 4 * word + 1), ("<I4"):unpack(expected, 4 * word + 1)
    if got ~= wanted then
      local thread, offset = word // random_ptx.ROW_WORDS, word % random_ptx.ROW_WORDS * 4
      error(("thread %d has %08x at [%%row+%d], and from PTX %08x"):format(thread, got, offset, wanted), 0)
    end
  end
end

local function compare_routes(kernel, target)
  local expected = output_of(kernel, target, "ptx", 32, false)
  for _, way in ipairs {
    { "sass", 32, false },
    { "sass", 32, true },
    { "sass", 64, false },
    { "sass", 64, true },
    { "ptx", 64, true },
  } do
    local is_same, problem = pcall(function()
      assert_same(output_of(kernel, target, table.unpack(way)), expected)
    end)
    assert(is_same, ("%s, %d lanes, timing = %s: "):format(table.unpack(way)) .. tostring(problem))
  end
end

local function try_module(target, number, failures)
  local first = math.max(FIRST, number * KERNELS_IN_MODULE)
  local last = math.min(LAST, (number + 1) * KERNELS_IN_MODULE - 1)
  local text = random_ptx.header(target)
  for seed = first, last do
    text = text .. random_ptx.kernel("k" .. seed, seed, target)
  end
  text = ptxas_options.attach(text, { ["opt-level"] = LEVELS[number % #LEVELS + 1] })
  local module = gpux.ptx { text = text, name = "random.ptx" }
  for seed = first, last do
    local passed, problem = pcall(compare_routes, module:kernel("k" .. seed), target)
    if not passed then
      local path = ("%s/build/random_%d_%d.ptx"):format(helpers.home, target, number)
      files.write(path, text)
      failures[#failures + 1] = ("GPUX_SEEDS=%d, k%d of %s: %s"):format(seed, seed, path, problem)
    end
  end
end

for _, target in ipairs(isa.TARGETS) do
  T["test_both_routes_agree_on_sm_" .. target] = function()
    helpers.skip_without "ptxas"
    helpers.skip_without "nvdisasm"
    local failures = {}
    for number = FIRST // KERNELS_IN_MODULE, LAST // KERNELS_IN_MODULE do
      try_module(target, number, failures)
    end
    lu.assertTrue(#failures == 0, table.concat(failures, "\n"))
  end
end

return T
