-- A point is reused exactly when nothing that it uses has changed.
local Project = require "project"
local lu = require "luaunit"

local T = {}

local SWEEP = [[

local study = gpux.sweep { name = "s", arch = small, workloads = work, vary = { sms = { 1, 2 } } }
print(study.computed .. " " .. tostring(study.rows[1].result.metrics.value))
]]

local function project_with(code, data)
  local project = Project.new(code .. SWEEP)
  for name, text in pairs(data or {}) do
    project:write(name, text)
  end
  return project
end

-- In each case the metric is 11, and is 22 once the file has "22" for "11".
local function assert_follows(cases, file, data)
  for _, code in ipairs(cases) do
    local project = project_with(code, data)
    lu.assertEquals(project:run(), "2 11", code)
    lu.assertEquals(project:run(), "0 11", code)
    project:edit(file, "11", "22")
    lu.assertEquals(project:run(), "2 22", code)
  end
end

function T.test_a_change_to_code_or_to_what_it_reaches_recomputes()
  assert_follows({
    "local work = tiny(function() return 11 end)",
    "local x = 11 local work = tiny(function() return x end)",
    "local x <const> = 11 local work = tiny(function() return x end)",
    "X = 11 local work = tiny(function() return X end)",
    "X = 11 local work = tiny(function() return _G['X'] end)",
    "X = 11 local name = 'X' local work = tiny(function() return _G[name] end)",
    "X = 11 local work = tiny(function() return load('return X')() end)",
    "function helper() return 11 end local work = tiny(function() return helper() end)",
    "local t = { a = { b = { 11 } } } local work = tiny(function() return t.a.b[1] end)",
    "local t = { a = 11 } local work = tiny(function() return select(2, next(t)) end)",
    "local t = { a = 11 } local work = tiny(function() return (function() return t.a end)() end)",
    "local t = { [{}] = 11 } local work = tiny(function() return select(2, next(t)) end)",
    "local t = { v = 11 } t.self = t local work = tiny(function() local u = t return u.self.self.v end)",
    "local t = setmetatable({}, { __index = { a = 11 } }) local work = tiny(function() return t.a end)",
    "setmetatable(_G, { __index = function() return 11 end }) local work = tiny(function() return X end)",
    "local function make(x) return function() return x end end local work = tiny(make(11))",
    "function string.size() return 11 end local work = tiny(function() return ('a'):size() end)",
    "math.answer = 11 local work = tiny(function() return math.answer end)",
    "gpux.answer = 11 local work = tiny(function() return require('gpux').answer end)",
    "X = { n = 11 } local work = tiny(function() Y = 1 return load('return X.n * Y')() end)",
    "package.loaded.m = { n = 11 } local work = tiny(function() return load('return package.loaded.m.n')() end)",
    "empty.ptxas_registers = 11 local t = { empty } local work = tiny(function(p) return t[p.n].ptxas_registers end)",
    "local f = gpux.file 'same' f.n = 11 local work = tiny(function(p) return p.f.n end, { f = f })",
    "require('gpux.workloads.common').blocks = function() return 11 end local add = gpux.workload 'vecadd'"
      .. "local work = tiny(function() return gpux.run(small, add:with { n = 1 }).blocks end)",
    "local nodes = {} for i = 1, 30 do nodes[i] = { next = {} } end nodes[9].n = 11 "
      .. "for _, a in ipairs(nodes) do for _, b in ipairs(nodes) do a.next[b] = true end end "
      .. "local work = tiny(function(p) return p.nodes[9].n end, { nodes = nodes })",
    "local work = tiny(function(p) return p.x[true] end, { x = { [true] = 11 } })",
    "local work = tiny(function(p) return p.x end, { x = 11 })",
    "local work = tiny(function(p) return p.x[1] end, { x = { 11 } })",
    "local work = tiny(function(p) return p.f() end, { f = function() return 11 end })",
    "small = small:with { ['l1.ways'] = 11 } local work = tiny(function(_, gpu) return gpu.arch.l1.ways end)",
    "local other = small:with { sms = 11 } local work = tiny(function() return other.sms end)",
    "local costs = gpux.estimate.costs { ['scale.logic'] = 11 }"
      .. "local work = tiny(function() return math.floor(costs.scale.logic) end)",
    "local inner = tiny(function() return 11 end)"
      .. "local work = tiny(function(_, gpu) return gpux.run(gpu.arch, inner).metrics.value end)",
    [[local put = gpux.kernel("put", { "x:i32*" }, function(_, x) x[0] = 11 end)
      local work = tiny(function(_, gpu)
        local x = gpu:array("i32", 1)
        gpu:launch(put, { grid = 1, block = 1, args = { x } })
        return x:get(0)
      end)]],
    [[local first = gpux.sweep { name = "first", arch = small, workloads = tiny(function() return 11 end) }
      local work = tiny(function() return first:filter({}).rows[1].result.metrics.value end)]],
  }, "s.lua", { same = "" })
end

function T.test_values_that_only_look_alike_differ()
  local cases = {
    { "local x = 1", "local x = 1.0", "math.type(x)", "integer", "float" },
    { "local x = 1", "local x = '1'", "type(x)", "number", "string" },
    { "local x = 0.0", "local x = -0.0", "1 / x > 0", "true", "false" },
    { "F = math.floor", "F = math.ceil", "F(1.5)", "1", "2" },
    { "local a = {} local b = a", "local a = {} local b = {}", "a == b", "true", "false" },
  }
  for _, case in ipairs(cases) do
    local project = project_with(("%s local work = tiny(function() return %s end)"):format(case[1], case[3]))
    lu.assertEquals(project:run(), "2 " .. case[4])
    project:edit("s.lua", case[1], case[2])
    lu.assertEquals(project:run(), "2 " .. case[5])
  end
end

function T.test_a_change_to_a_data_file_recomputes()
  assert_follows({
    "local work = tiny(function() return io.open('data'):read 'n' end)",
    "local work = tiny(function() return io.lines('data')() end)",
    "local work = tiny(function() io.input 'data' return io.read 'n' end)",
    "local open = io.open local work = tiny(function() return open('data', 'r+b'):read 'n' end)",
    "local x = io.open('data'):read 'n' local work = tiny(function() return x end)",
    "local work = tiny(function(p) return p.f:read() end, { f = gpux.file 'data' })",
    "local work = tiny(function(p) return io.open(p.f):read 'a' end, { f = gpux.file 'data' })",
  }, "data", { data = "11" })
end

function T.test_a_change_to_another_source_recomputes()
  assert_follows({
    "local work = tiny(function() return dofile('other.lua').sms end)",
    "local work = tiny(function() package.path = './?.lua' return require('other').sms end)",
    "local work = tiny(function() io.output('t'):close() io.open 't' os.remove 't' return dofile('other.lua').sms end)",
    "local work = tiny(function() return loadfile('other.lua')().sms end)",
    "local work = tiny(function() return require('other').sms end)",
    "require 'other' local work = tiny(function() return require('other').sms end)",
    "local other = require 'other' local work = tiny(function() return other.sms end)",
    "local work = tiny(function() return gpux.arch('other.lua').sms end)",
  }, "other.lua", { ["other.lua"] = "return { sms = 11 }" })
  assert_follows(
    { "X = 11 local work = tiny(function() return (require 'other') end)" },
    "s.lua",
    { ["other.lua"] = "return X" }
  )

  local run = [[local x = gpu:array("i32", 1) gpu:launch(put, { grid = 1, block = 1, args = { x } }) return x:get(0)]]
  local ptx = ".version 7.0\n.target sm_70\n.address_size 64\n.entry put(.param .u64 p) {\n"
    .. ".reg .b64 %a;\nld.param.u64 %a, [p];\nst.global.u32 [%a], 11;\nret;\n}\n"
  assert_follows({
    ("local put = gpux.ptx('k.ptx'):kernel() local work = tiny(function(_, gpu) %s end)"):format(run),
    ("local work = tiny(function(_, gpu) local put = gpux.ptx('k.ptx'):kernel() %s end)"):format(run),
  }, "k.ptx", { ["k.ptx"] = ptx })
end

function T.test_a_file_that_appears_recomputes()
  for _, look in ipairs { "io.open 'maybe'", "os.rename('maybe', 'maybe')", "package.searchpath('maybe', 'a/?;?')" } do
    local project = project_with(("local work = tiny(function() return %s ~= nil end)"):format(look))
    lu.assertEquals({ project:run(), project:run() }, { "2 false", "0 false" })
    project:write("maybe", "")
    lu.assertEquals(project:run "./s.lua", "2 true", look)
    lu.assertEquals(project:run(), "0 true", look)
  end
end

function T.test_workloads_that_only_look_alike_do_not_share_a_point()
  local project = Project.new [[
local A, B = {}, {}
local is_a = tiny(function(p) return p.which == A and 1 or 2 end, { which = A })
local study = gpux.sweep { name = "s", arch = small,
  workloads = { is_a, is_a:with { which = B }, "a/w.lua", "b/w.lua" } }
for _, row in ipairs(study.rows) do io.write(row.result.metrics.value) end]]
  for folder, value in pairs { a = "3", b = "4" } do
    project:write(
      folder .. "/w.lua",
      [[
      return { name = "w", run = function() return { value = require("gpux").file("data"):read() } end }]]
    )
    project:write(folder .. "/data", value)
  end
  lu.assertEquals({ project:run "-j 1 s.lua", project:run() }, { "1234", "1234" })
end

function T.test_the_same_script_beside_other_files_recomputes()
  local project = project_with "local work = tiny(function() return gpux.arch('other.lua').sms end)"
  for folder, sms in pairs { a = 3, b = 4 } do
    project:write(folder .. "/s.lua", project:read "s.lua")
    project:write(folder .. "/other.lua", ("return { sms = %d }"):format(sms))
  end
  lu.assertEquals({ project:run "a/s.lua", project:run "b/s.lua" }, { "2 3", "2 4" })
end

function T.test_arguments_the_environment_and_the_seed_count()
  for _, code in ipairs { "tiny(function() return arg[1] end)", "tiny(function() return first end)" } do
    local project = project_with("local first = ... local work = " .. code)
    lu.assertEquals(
      { project:run "s.lua x", project:run "s.lua x unused", project:run "s.lua y" },
      { "2 x", "0 x", "2 y" }
    )
  end

  local project = project_with "local work = tiny(function() return os.getenv 'SIZE' end)"
  local function with(size)
    return (select(2, project:shell(('SIZE=%d "$GPUX" s.lua'):format(size))))
  end
  lu.assertEquals({ with(1), with(1), with(2) }, { "2 1\n", "0 1\n", "2 2\n" })

  project = project_with "local work = tiny(function() return math.random(1 << 40) end)"
  local before = project:run()
  project:edit("s.lua", 'name = "s"', 'name = "s", seed = 2')
  lu.assertStrMatches(project:run(), "2 %d+")
  lu.assertNotEquals(project:run():match " .*", before:match " .*")
end

function T.test_a_change_to_the_library_recomputes_but_not_one_to_its_figures()
  local project = project_with "local work = tiny(function() return 1 end)"
  local home = require("gpux.base.files").shell_quote(require("helpers").home)
  project:shell(("mkdir copy && cp -r %s/lua %s/archs copy"):format(home, home))
  project:write(
    "main.lua",
    [[
    for name in pairs(package.loaded) do
      package.loaded[name] = (name == "gpux.core" or not name:find "^gpux") and package.loaded[name] or nil
    end
    package.path = "copy/lua/?.lua;copy/lua/?/init.lua;" .. package.path
    require("gpux.core").engine = arg[1]
    dofile "s.lua"]]
  )
  lu.assertEquals(
    { project:run "main.lua a", project:run "main.lua a", project:run "main.lua b" },
    { "2 1", "0 1", "2 1" }
  )
  project:edit("copy/lua/gpux/figure/init.lua", "\n", " \n")
  lu.assertEquals(project:run "main.lua b", "0 1")
  project:edit("copy/lua/gpux/result/rates.lua", "\n", " \n")
  lu.assertEquals(project:run "main.lua b", "2 1")
end

function T.test_another_copy_of_gpux_reuses_points_until_its_preset_differs()
  local project = project_with [[
local work = { tiny(function() return gpux.arch("t4").sms end), gpux.workload("vecadd"):with { n = 64 } }]]
  local quote, helpers = require("gpux.base.files").shell_quote, require "helpers"
  project:shell(("mkdir -p copy/bin copy/share/gpux && cp %s copy/bin/gpux"):format(quote(helpers.gpux)))
  project:shell(("cp -r %s/lua %s/archs copy/share/gpux"):format(quote(helpers.home), quote(helpers.home)))
  lu.assertEquals(project:run(), "4 40")
  local manifest = project:read "results/s/manifest.json"
  lu.assertEquals(select(2, project:shell "copy/bin/gpux s.lua"), "0 40\n")
  lu.assertEquals(project:read "results/s/manifest.json", manifest)
  project:edit("copy/share/gpux/archs/t4.lua", "\n", " \n")
  lu.assertEquals(select(2, project:shell "copy/bin/gpux s.lua"), "2 40\n")
  project:write("copy/share/gpux/archs/another.lua", "return {}") -- a preset is looked up in the listing
  lu.assertEquals(select(2, project:shell "copy/bin/gpux s.lua"), "2 40\n")
end

function T.test_what_no_point_uses_recomputes_nothing()
  local project = Project.new [[
local config = { scale = 3, title = "one", sms = { 1, 2 } }
TITLE = "first"
local work = tiny(function() return config.scale end)
local study = gpux.sweep { name = "s", arch = small, workloads = { work, gpux.workload("vecadd"):with { n = 64 } },
  vary = { sms = config.sms, ["l1.size"] = { "128KiB" }, ["sm.max_block_threads"] = { 16, 1024 } } }
study:plot { x = "sms", y = "cycles", series = "sm.max_block_threads", panels = "workload",
  title = config.title .. TITLE }
print(study.computed .. " " .. study.reused)]]
  lu.assertEquals(project:run(), "8 0")
  for _, edit in ipairs {
    { '"one"', '"two"' },
    { '"first"', '"second"' },
    { 'local gpux = require "gpux"', '-- A comment.\n\nlocal unused = 1\nlocal gpux = require "gpux"' },
    { "return config.scale", "\n\n  return config.scale -- as before\n" },
    { '"128KiB"', "131072" },
    { "{ 1, 2 }", "{ 2, 1 }" },
    { "vary = {", 'timeout = 99, vary = { ["sm.warp_size"] = { 32 },' },
  } do
    project:edit("s.lua", edit[1], edit[2])
    lu.assertEquals(project:run(), "0 8", edit[2])
  end
  project:edit("s.lua", "{ 2, 1 }", "{ 2, 1,\n3 }")
  lu.assertEquals(project:run(), "4 8")
  lu.assertEquals(project:run "--out elsewhere s.lua", "12 0")
  project:assert_same_study("results", "elsewhere")
  lu.assertEquals(project:run "--fresh s.lua", "12 0")
end

function T.test_what_cannot_be_hashed_is_computed_again_with_a_warning()
  for code, reason in pairs {
    ["local gpu = gpux.device(small) local work = tiny(function() return gpu and 1 end)"] = "through 'gpu'",
    ["local co = coroutine.wrap(print) local work = tiny(function() return co and 1 end)"] = "through 'co'",
    ["local file = io.open 's.lua' local work = tiny(function() return file and 1 end)"] = "FILE*",
    ["local work = tiny(function() return io.popen('echo 1'):read 'n' end)"] = "runs another program",
    ["local set = { [{}] = 1, [{}] = 1 } local work = tiny(function() return next(set) and 1 end)"] = "told apart",
    ["local work = tiny(function() return os.time() and 1 end)"] = "reads the time",
    ["local work = tiny(function() return io.open '/dev/urandom' and 1 end)"] = "no plain file",
    ["local work = tiny(function() return io.read(0) or 1 end)"] = "standard input",
    ["local work = tiny(function() return io.stdin and 1 end)"] = "FILE*",
  } do
    local project = project_with(code)
    project:run "s.lua </dev/null"
    lu.assertEquals(project:run "s.lua </dev/null", "2 1", code)
    lu.assertStrContains(project.errors, "tiny is computed anew every time")
    lu.assertStrContains(project.errors, reason)
  end
end

function T.test_a_failure_is_never_reused()
  local project = Project.new [[
local work = tiny(function(p) assert(p.n == 1, "on purpose") end)
local study = gpux.sweep { name = "s", arch = small, workloads = work, vary = { ["workload.n"] = { 1, 2 } } }
print(study.computed .. " " .. study.rows[2].status)]]
  lu.assertEquals((select(2, project:gpux "s.lua")), "2 failed\n")
  local status, output = project:gpux "s.lua"
  lu.assertEquals({ status, output }, { 1, "1 failed\n" })
end

function T.test_a_damaged_point_is_computed_again()
  local project = project_with "local work = tiny(function() return 11 end)"
  project:run()
  for _, damage in ipairs { ': >"$f"', 'sed -i s/value=11/value=12/ "$f"', 'truncate -s -9 "$f"' } do
    project:shell(("f=$(ls results/s/points/????????????* | head -n 1); %s"):format(damage))
    lu.assertEquals(project:run(), "1 11", damage)
  end
end

function T.test_the_shims_change_nothing_about_luas_own_functions()
  local project = Project.new "print(select(2, pcall(function() local _ = io.open {} end)))"
  lu.assertStrMatches(project:run(), "s%.lua:%d+: bad argument #1 to 'open' %(string expected, got table%)")
end

return T
