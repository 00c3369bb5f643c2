-- The GPUs in archs/: their figures, their chips and their sources.
local arch = require "gpux.arch"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

-- The makers' figures for one GPU, as the sources in docs/presets.md quote them: TFLOPS and GB/s.
local SHEETS = {
  x2070 = { cores = 448, fp32 = 1.03, fp64 = 0.515, dram = 150 },
  k80 = { cores = 2496, fp32 = 8.74 / 2, fp64 = 2.91 / 2, dram = 480 / 2 },
  m60 = { cores = 2048, fp32 = 4.825, fp64 = 0.1508, dram = 160 },
  p100 = { cores = 3584, fp32 = 10.6, fp64 = 5.3, dram = 732 },
  v100 = { cores = 5120, fp32 = 14.13, fp64 = 7.066, dram = 900 },
  t4 = { cores = 2560, fp32 = 8.1, fp64 = 0.2544, dram = 320 },
  rtx2060 = { cores = 1920, fp32 = 6.451, fp64 = 0.2016, dram = 336 },
  a100 = { cores = 6912, fp32 = 19.5, fp64 = 9.7, dram = 2039 },
  l4 = { cores = 7424, fp32 = 30.3, fp64 = 0.4733, dram = 300 },
  l40 = { cores = 18176, fp32 = 90.5, fp64 = 1.414, dram = 864 },
  h100 = { cores = 16896, fp32 = 66.9, fp64 = 33.5, dram = 3350 },
  h100_pcie = { cores = 14592, fp32 = 51.2, fp64 = 25.6, dram = 2039 },
  gh200 = { cores = 16896, fp32 = 66.9, fp64 = 33.5, dram = 4000 },
  b200 = { cores = 18944, fp32 = 75, fp64 = 37.5, dram = 7700 },
  mi210 = { cores = 6656, fp32 = 22.6, fp64 = 22.6, dram = 1600 },
  -- The sheet counts packed instructions, two operations a lane, which PTX does not have.
  mi300x = { cores = 19456, fp32 = 163.4 / 2, fp64 = 81.7, dram = 5300 },
}

-- Dense tensor TFLOPS. Some sheets give them at a lower clock than the other peaks.
local TENSOR_SHEETS = {
  v100 = { f16 = 112 },
  t4 = { f16 = 65, int8 = 2 * 65 }, -- int8: estimate
  rtx2060 = { f16 = 8 * 6.451, int8 = 16 * 6.451 }, -- estimate: T4's ratios to FP32
  a100 = { f16 = 312, bf16 = 312, tf32 = 156, int8 = 624 },
  l4 = { f16 = 121, bf16 = 121, tf32 = 60, int8 = 242.5 },
  l40 = { f16 = 181, bf16 = 181, tf32 = 90.5, int8 = 362 },
  h100 = { f16 = 989.4, bf16 = 989.4, tf32 = 494.7, int8 = 1978.9, clock = 1830e6 },
  h100_pcie = { f16 = 756, bf16 = 756, tf32 = 378, int8 = 1513, clock = 1620e6 },
  gh200 = { f16 = 989.4, bf16 = 989.4, tf32 = 494.7, int8 = 1978.9, clock = 1830e6 },
  b200 = { f16 = 2250, bf16 = 2250, tf32 = 1125, int8 = 4500, clock = 1860e6 },
  mi210 = { f16 = 181, bf16 = 181, int8 = 181 },
  mi300x = { f16 = 1307.4, bf16 = 1307.4, tf32 = 653.7, int8 = 2614.9 },
}

local function products()
  return tables.keep(gpux.archs(), function(name)
    return name ~= "hypothetical"
  end)
end

local function assert_within_one_percent(actual, expected, what)
  lu.assertAlmostEquals(actual, expected, expected / 100, what)
end

function T.test_peaks_are_the_data_sheets()
  lu.assertEquals(products(), tables.sorted_keys(SHEETS))
  for _, name in ipairs(products()) do
    local gpu, sheet = gpux.arch(name), SHEETS[name]
    lu.assertEquals(gpu.totals.fp32_cores, sheet.cores, name)
    assert_within_one_percent(gpu.totals.fp32_flops / 1e12, sheet.fp32, name .. " fp32")
    assert_within_one_percent(gpu.totals.fp64_flops / 1e12, sheet.fp64, name .. " fp64")
    assert_within_one_percent(gpu.dram.bandwidth / 1e9, sheet.dram, name .. " dram")
  end
end

function T.test_tensor_peaks_are_the_data_sheets()
  for _, name in ipairs(products()) do
    local gpu, sheet = gpux.arch(name), TENSOR_SHEETS[name] or {}
    for _, kind in ipairs { "f16", "bf16", "tf32", "int8" } do
      local peak = gpu.totals.tensor_cores * gpu.sm.units.tensor.flops[kind] * (sheet.clock or gpu.clock)
      assert_within_one_percent(peak / 1e12, sheet[kind] or 0, name .. " " .. kind)
    end
  end
end

function T.test_links_are_the_data_sheets()
  local both_ways =
    { t4 = { 32, 0 }, a100 = { 64, 600 }, h100 = { 128, 900 }, b200 = { 128, 1800 }, mi300x = { 128, 896 } }
  for name, expected in pairs(both_ways) do
    local gpu = gpux.arch(name)
    lu.assertEquals({ gpu.pcie.bandwidth / 1e9, gpu.totals.nvlink_bandwidth / 1e9 }, expected, name)
  end
end

function T.test_every_arch_loads_by_its_name_without_warnings()
  for _, name in ipairs(tables.join(gpux.archs(), arch.chips())) do
    local gpu = gpux.arch(name:upper())
    lu.assertEquals({ gpu.name, gpu:warnings() }, { name, {} })
  end
end

function T.test_a_product_is_part_of_its_chip()
  lu.assertEquals({ gpux.arch("ga100").sms, gpux.arch("a100").sms, gpux.arch("a100").chip }, { 128, 108, "GA100" })
  local used = {}
  for _, name in ipairs(products()) do
    local product = gpux.arch(name)
    local chip = gpux.arch(product.chip)
    used[chip.name] = true
    lu.assertEquals({ chip.chip, chip.generation, chip.product_line }, { product.chip, product.generation, "" })
    local tensor = chip.sm.units.tensor
    local full_rate = product:with { ["sm.units.tensor"] = { flops = tensor.flops, f32_passes = tensor.f32_passes } }
    lu.assertEquals(full_rate:table().sm, chip:table().sm, name)
    for _, key in ipairs {
      "sms",
      "totals.tensor_flops",
      "l2.size",
      "l2.slices",
      "l3.size",
      "dram.channels",
      "dram.bandwidth",
    } do
      lu.assertTrue(product[key] <= chip[key], name .. " " .. key)
    end
    for _, label in ipairs { "description", "generation", "product_line", "checked" } do
      lu.assertNotEquals(product[label], "", name .. " " .. label)
    end
  end
  lu.assertEquals(tables.sorted_keys(used), arch.chips())
end

function T.test_lanes_run_apart_only_from_volta_on()
  local with_stack = tables.keep(products(), function(name)
    return gpux.arch(name).sm.divergence == "stack"
  end)
  lu.assertEquals(with_stack, { "k80", "m60", "mi300x", "p100", "x2070" })
end

function T.test_amd_presets_say_that_they_run_ptx()
  for _, name in ipairs { "mi210", "mi300x" } do
    lu.assertStrContains(gpux.arch(name).description, "AMD's resources running PTX")
  end
end

function T.test_every_number_has_a_listed_source_or_is_an_estimate()
  local manual = files.read(helpers.home .. "/docs/presets.md")
  local chips = tables.map(arch.chips(), function(name)
    return "chips/" .. name
  end)
  for _, name in ipairs(tables.join(products(), chips, { "families/modern_nvidia" })) do
    for line in io.lines(("%s/archs/%s.lua"):format(helpers.home, name)) do
      if line:find '^[^-]*= [{ "]*%d' and not line:find "= 0 }, %-%- none" then
        lu.assertTrue(line:find "%-%-.*%[%u+%]" ~= nil or line:find "%-%-.*estimate" ~= nil, name .. ": " .. line)
      end
      for tag in line:gmatch "%[(%u+)%]" do
        lu.assertNotNil(manual:find("\n%-[%u, ]* " .. tag .. "[:,]"), name .. ": " .. tag)
      end
    end
  end
end

function T.test_the_manual_lists_every_product_with_its_chip()
  local manual = files.read(helpers.home .. "/docs/presets.md")
  for _, name in ipairs(products()) do
    local product = gpux.arch(name)
    local chip = gpux.arch(product.chip)
    lu.assertStrContains(
      manual:match("\n| `" .. name .. "` |[^\n]*") or name,
      ("| `%s` | %s | %d of %d |"):format(chip.name, chip.generation, product.sms, chip.sms)
    )
  end
end

-- Each workload checks its own output.
function T.test_every_workload_runs_on_every_preset_that_has_its_units()
  local presets = tables.map(gpux.archs(), gpux.arch)
  for _, name in ipairs(gpux.workloads()) do
    local work, runs = gpux.workload(name):with { n = 32 }, 0
    for _, preset in ipairs(presets) do
      local ran, outcome = pcall(gpux.run, preset, work)
      if ran then
        local unbooked = outcome.warp_cycles
        for _, cycles in pairs(outcome.states) do
          unbooked = unbooked - cycles
        end
        lu.assertEquals(unbooked, 0)
        runs = runs + 1
      else
        local missing = outcome:match "(sm%.units%.[%w_.]+) is 0"
        lu.assertTrue(missing and preset[missing] == 0 or false, ("%s on %s: %s"):format(name, preset.name, outcome))
      end
    end
    lu.assertTrue(runs > 0, name .. " runs nowhere")
  end
end

return T
