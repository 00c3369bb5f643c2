-- An argument or an assignment either takes effect or is an error.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local PRELUDE = [[
local gpux, small = require "gpux", ...
local gpu <close> = gpux.device(small)
local pair <close> = gpux.system { arch = small, gpus = 2 }
local work, costs = gpux.workload("vecadd"):with { n = 64 }, gpux.estimate.costs()
local kernel = gpux.kernel("empty", {}, function() end)
local module = gpux.ptx { text = kernel:ptx() }
local policy = gpux.scheduler { name = "first", params = { n = 1 }, pick = function(_, ready) return ready[1] end }
local y, stream, shape = gpu:array("i32", 4), gpu:stream(), { grid = 1, block = 32 }
local function in_kernel(body) gpux.kernel("body", {}, body) end
]]
local LINE = select(2, PRELUDE:gsub("\n", "")) + 1

local scripts = 0
local function run(code)
  scripts = scripts + 1
  return assert(loadfile(helpers.write(scripts .. "calls.lua", PRELUDE .. code)))(helpers.small)
end

local function assert_refused(cases)
  for code, expected in pairs(cases) do
    local is_done, message = pcall(run, code)
    lu.assertFalse(is_done, code)
    lu.assertStrContains(message, expected, false, code)
    lu.assertStrContains(message, ("calls.lua:%d: "):format(LINE), false, code)
  end
end

function T.test_a_setting_or_a_value_that_nothing_reads_is_an_error()
  assert_refused {
    ["gpux.jobs = 3"] = "cannot set gpux.jobs; give it on the command line",
    ['gpu:array("i32", { 1, 2, n = 3 })'] = "the list has 2 values, but its n is 3",
    ['gpu:array("i32", { 1, 2, [9] = 3 })'] = "2 values in a row, and another at [9]",
    ["y:fill { 1, 2, 3, 4, [-1] = 0 }"] = "another at [-1]",
  }
  lu.assertEquals(run 'return gpu:array("i32", table.pack(1, 2)):list()', { 1, 2 })
  lu.assertEquals(run 'return gpu:array("i32", { 1, 2, rows = 1 }):list()', { 1, 2 })
end

function T.test_an_argument_too_many_is_an_error()
  assert_refused {
    ['gpux.arch("v100", { sms = 2 })'] = 'gpux.arch takes 1 argument, and got 2; write gpux.arch("v100"):with',
    ['gpux.arch("v100", "sms=2")'] = "gpux.arch takes 1 argument",
    ['gpux.arch("v100", nil, tostring(2))'] = "and got 3",
    ['gpux.arch(table.unpack { "v100", "t4" })'] = "gpux.arch takes 1 argument",
    ['gpux.arch((function() return "v100", {} end)())'] = "gpux.arch takes 1 argument",
    ['assert(pcall(gpux.device, "v100", 2))'] = "gpux.device takes 1 argument",
    ['gpux.archs "nvidia"'] = "gpux.archs takes no arguments, and got 1",
    ['gpux.workload("vecadd", 64)'] = "set its parameters with :with",
    ['gpux.run(small, work, "profile")'] = 'options: got "profile", expected a table',
    ['gpux.run(small, work, { "profile" })'] = "unknown gpux.run field '1'",
    ["gpux.estimate.area(small, costs, {})"] = "gpux.estimate.area takes 2 arguments",
    ['gpu:array("i32", { n = 4 })'] = "the array's length: got a table",
    ['gpu:array("i32", 4, 1, 2)'] = "gpu:array takes 3 arguments, and got 4",
    ["gpu:launch(kernel, shape, { shared = 8 })"] = "gpu:launch takes 2 arguments",
    ["gpu:stream { priority = 1 }"] = "gpu:stream takes no arguments",
    ["pair:sync(1)"] = "system:sync takes no arguments",
    ["stream:wait(stream:record(), stream:record())"] = "stream:wait takes 1 argument",
    ['stream:record():cycle "us"'] = "event:cycle takes no arguments",
    ['module:kernel("empty", { registers = 3 })'] = "module:kernel takes 1 argument",
    ["y:get(1, 2)"] = "array:get takes 1 argument",
    ["y:set(1, 2, 3)"] = "array:set takes 2 arguments",
    ["y:fill(1, 0, 2)"] = "array:fill takes 1 argument",
    ["in_kernel(function(k) k:exit(k.lane:lt(1)) end)"] = "k:exit takes no arguments",
    ["in_kernel(function(k) k:min(k.lane, 1, 2) end)"] = "k:min takes 2 values",
    ['in_kernel(function(k) k.lane:to("f32", "rz") end)'] = "v:to takes 1 argument",
  }
  for _, owner in ipairs { "small", "work", "costs", "policy" } do
    assert_refused { [owner .. ":with({}, {})"] = ":with takes 1 argument, and got 2; put the changes in one table" }
  end
end

function T.test_a_method_of_a_running_policy_refuses_an_argument_too_many()
  local observer = gpux.observer {
    name = "counting",
    start = function(self)
      self:count("loads", 1, 2)
    end,
  }
  helpers.fails(function()
    gpux.run(helpers.small:with { ["sm.observer"] = observer }, helpers.small_workload "vecadd")
  end, "self:count takes 2 arguments")
end

function T.test_the_spare_results_of_a_last_argument_pass()
  local names = run [[
    y:set(2, string.unpack("<i4", "\7\0\0\0"))
    local arch = gpux.arch
    return { gpux.arch(assert("t4", "usage, please")).name, arch(("v-100"):gsub("-", "")).name,
      gpux.device(small, nil).arch.name, y:get(2) }]]
  lu.assertEquals(names, { "t4", "v100", "small", 7 })
  lu.assertEquals(require("gpux.base.tables").map({ "v100", "t4" }, gpux.arch)[2].name, "t4")
end

function T.test_a_nil_is_not_taken_for_the_defaults()
  assert_refused {
    ["gpux.arch(misspelt)"] = "gpux.arch: got nil; is a variable's name misspelt?",
    ["gpux.estimate.costs(misspelt)"] = "gpux.estimate.costs: got nil",
    ["gpux.occupancy(misspelt, { block = 32 })"] = "gpux.occupancy: got nil",
    ["gpux.estimate.area()"] = "expected an arch",
  }
  lu.assertEquals(gpux.arch():table(), gpux.arch({}):table())
end

function T.test_an_assignment_without_effect_is_an_error()
  assert_refused {
    ['gpu.arch = gpux.arch "t4"'] = "cannot set 'arch' of a device",
    ["gpu.sms = 2"] = "gpux.device(gpu.arch:with { ... })",
    ["pair.gpus[2].number = 1"] = "cannot set 'number'",
    ["gpu.arch.sm.warp_size = 64"] = "an arch never changes",
    ["pair.gpus = 4"] = "cannot set 'gpus' of a system",
    ['pair.link = "pcie"'] = "cannot set 'link' of a system",
    ["work.n = 128"] = "workload:with",
    ["work.params.N = 128 gpux.run(small, work:with { block = 32 })"] = "did you mean 'n'?",
    ["kernel.registers = 32"] = "cannot set 'registers' of a kernel",
    ["policy.n = 2"] = "policy:with",
    ["stream.priority = 1"] = "cannot set 'priority' of a stream",
    ['y.type = "f32"'] = "use an array through",
    ["in_kernel(function(k) k.warp_size = 64 end)"] = "cannot set 'warp_size' of k",
  }
end

function T.test_an_assignment_with_an_effect_stays()
  local blocks = run "work.params.n, work.params.block = 256, 32; return gpux.run(small, work).launches[1].grid[1]"
  lu.assertEquals(blocks, 256 // 32)
end

return T
