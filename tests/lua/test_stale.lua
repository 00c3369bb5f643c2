-- Odd routes from a change to a point's result. After the change, a run must give what --fresh gives.
local Project = require "project"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

-- N is 1 and then 2, and so are the files f and h.lua. Only the script itself reads the file n.
local SCRIPT = [[
local lfs, N = require "lfs", io.open("n"):read "n"
local function class(object) return getmetatable(object) end
%s
local work = W or tiny(function(p, gpu) %s end)
local study = gpux.sweep { name = "s", arch = small, workloads = work }
local result = study.rows[1].result
print(study.computed, result.metrics.value, result.cycles)
]]

local function set(project, n)
  project:write("n", tostring(n))
  project:write("f", ("%d"):format(n):rep(n))
  project:write("h.lua", ("return { n = %d }"):format(n))
  project:write("gpux/mine.lua", ("return { n = %d }"):format(n))
end

local function run(project, flags)
  return project:run(flags .. " s.lua <f"):match "^(%d)\t(.*)"
end

-- A case is the code before the sweep, the point's code, and perhaps a command that is part of the change.
local function assert_never_stale(cases, is_reusable)
  for _, case in ipairs(cases) do
    local project, what = Project.new(SCRIPT:format(case[1], case[2])), table.concat(case, " | ")
    set(project, 1)
    local _, before = run(project, "")
    local computed = run(project, "")
    lu.assertEquals(computed, is_reusable and "0" or "1", what .. "\n" .. project.errors)
    lu.assertEquals(project.errors:find "computed anew every time" == nil, is_reusable, what)
    set(project, 2)
    project:shell(case[3] or "true")
    local _, after = run(project, "")
    lu.assertEquals(after, select(2, run(project, "--fresh")), what)
    lu.assertNotEquals(after, before, what)
  end
end

local VECADD = " W = gpux.workload('vecadd'):with { n = 4096 }"
local WRAP = "local launch = D.launch function D.launch(g, k, o) o.max_blocks_per_sm = N return launch(g, k, o) end"

function T.test_changes_to_the_library_count()
  assert_never_stale({
    { "local D = class(gpux.device(small)) " .. WRAP .. VECADD, "" },
    { "class(gpux.device(small)).mine = N", "return gpu.mine" },
    { "setmetatable(class(gpux.device(small)), { __index = { mine = N } })", "return gpu.mine" },
    { "class(gpux.device(small)).copy = N == 1 and class(gpux.device(small)).copy or nil", "return not gpu.copy" },
    { "local D = class(gpux.device(small)) D.mine = N == 1 and D.array or D.launch", "return gpu.mine == gpu.array" },
    { "class(gpux.device(small):array('i32', 1)).get = function() return N end", "return gpu:array('i32', 1):get(0)" },
    { "class(small).__call = function() return N end", "return gpu.arch()" },
    { "class(gpux.workload 'bfs').mine = N", "return gpux.workload('triad').mine" },
    { "require('gpux.workloads.triad').params.n = N", "return gpux.workload('triad').params.n" },
    { "gpux.estimate.mine = { N }", "local e = gpux.estimate return e.mine[1]" },
    { "require('gpux.base.options').mine = N", "return require('gpux.base.options').mine" },
    { "require('gpux.core').max_gpus = N", "return require('gpux.core').max_gpus" },
    {
      "require('gpux.result.bottleneck').explanations.dram = N",
      "return require('gpux.result.bottleneck').explanations.dram",
    },
    { "local make = N == 1 and gpux.scheduler or gpux.bypass", "return make == require('gpux').bypass" },
    { "package.loaded['gpux.cuda'] = function() return N end", "return gpux.cuda 'k.cu'" },
    { "package.preload['gpux.cuda'] = function() return function() return N end end", "return gpux.cuda 'k.cu'" },
    { "local a = small:with {} rawset(a, 'mine', N)", "local b = a return b.mine" },
    { "local o = setmetatable({ n = N }, { __identity = function() return 1 end })", "local c = o return c.n" },
    {
      "gpux.kernel('k', {}, function(k) class(k).__call = function() return N end end).variant(32)",
      "local n gpux.kernel('k', {}, function(k) n = k() end).variant(32) return n",
    },
    { "", "return require('gpux.mine').n" },
    { "require 'gpux.mine'", "return require('gpux.mine').n" },
    { "local h = require 'gpux.mine'", "local c = h return c.n" },
    {
      "package.path = './?.lua;' .. package.path",
      "return type(require 'gpux.cuda')",
      "echo 'return {}' >gpux/cuda.lua",
    },
  }, true)
end

function T.test_changes_to_luas_own_functions_count()
  assert_never_stale({
    { "class('').__mod = function() return N end", "return 'a' % 1" },
    { "debug.setmetatable(nil, { __len = function() return N end })", "return #p.absent" },
    { "debug.setmetatable(0, { __index = { n = N } })", "return p.n.n" },
    { "class(io.stdout).__index.mine = N", "return io.tmpfile().mine" },
    { "utf8.mine = N", "return require('utf8').mine" },
    { "local a = assert function assert(...) rawset(_G, 'X', N) return a(...) end", "assert(1) return X" },
    { "math.mine = N", "return load('return math.mine')()" },
    { "local e = { n = N }", "return load('return n', 'c', 't', e)()" },
    { "X = N", "return load('return _ENV')().X" },
    { "X = N local code = string.dump(function() return X end)", "return load(code)()" },
  }, true)
end

function T.test_the_scripts_random_state_never_reaches_a_point()
  local project = Project.new(SCRIPT:format("math.randomseed(N) math.randomseed = type", "return math.random(1 << 40)"))
  set(project, 1)
  local _, first = run(project, "")
  set(project, 2)
  lu.assertEquals(select(2, run(project, "--fresh")), first)
end

function T.test_modules_count_however_they_are_found()
  local searcher = "function(m) return m == 'z' and function() return N end or nil end"
  assert_never_stale({
    { ("table.insert(package.searchers, 1, %s)"):format(searcher), "return (require 'z')" },
    { ("package.searchers = { %s, table.unpack(package.searchers) }"):format(searcher), "return (require 'z')" },
    { "package.preload.z = function() return N end", "return (require 'z')" },
    { "package.loaded.z = N", "return (require 'z')" },
    { "", "return (require('dkjson').decode(io.open('f'):read 'a'))" },
    { "require('dkjson').mine = N", "return require('dkjson').mine" },
    { "package.loaded.z, package.loaded = N, {}", "return (require 'z')" },
    { "package.loaded.z = N", "return require('package').loaded.z" },
    { "require 'h' local function get(t) return t.loaded.h.n end", "return get(package)" },
    { "require 'h' local name = 'package'", "return _G[name].loaded.h.n" },
    { "", "return package.searchers[2]('h')().n" },
    { "", "return select(2, pcall(require, 'h')).n" },
    { "", "return (pcall(require, 'z'))", "echo >z.lua" },
    { "", "return coroutine.wrap(dofile)('h.lua').n" },
  }, true)
end

function T.test_files_count_however_they_are_read()
  assert_never_stale({
    { "", "return io.open('f'):seek 'end'" },
    { "", "return io.open('f', 'a+'):read 'n'" },
    { "", "pcall(io.open, 'f', 'wrong') return io.open('f'):read 'n'" },
    { "", "return lfs.attributes('f', 'size')" },
    { "", "return lfs.attributes('s.lua', 'modification')", "touch -d 2001-01-01 s.lua" },
    { "", "return (pcall(lfs.dir, 'd'))", "mkdir d" },
    { "", "return io.open('d/out', 'w') ~= nil", "mkdir d" },
    { "", "return io.open('d/out', 'a') ~= nil", "mkdir d" },
    { "", "return io.open('out', 'w') ~= nil", "rm out; mkdir out" },
    { "", "return lfs.mkdir 'd/e' and os.remove 'd/e'", "mkdir d" },
    { "if N == 2 then io.open('t', 'w'):close() end", "return os.remove 't' == true" },
    { "lfs.link('f', 'l', true)", "return io.open('l'):read 'n'" },
    { "", "io.open('t', 'w'):write(io.open('f'):read 'a'):close() os.rename('t', 'u') return io.open('u'):read 'n'" },
    { "", "return io.open('/dev/stdin'):read 'n'" },
  }, true)
end

function T.test_what_no_key_covers_is_computed_again()
  local own = "io.open('t', 'w'):close() os.remove 't' "
  assert_never_stale({
    { "", "return io.open('f', 'a'):seek 'end'" },
    { "", "io.open('f', 'a'):close() return lfs.attributes('./f', 'size')" },
    { "", own .. "lfs.link('f', 't') local n = io.open('t'):read 'n' os.remove 't' return n" },
    { "", own .. "os.rename('f', 't') local n = io.open('t'):read 'n' os.rename('t', 'f') return n" },
    { "", "return lfs.symlinkattributes('f', 'size')" },
    { "", "lfs.chdir 'gpux' return dofile('mine.lua').n" },
    { "", "os.execute 'cp f t' return io.open('t'):read 'n'" },
    { "local function get(t) return t.stdin end", "return get(io):read 'n'" },
    { "local function get(t) return t.stdin end", "return get(io):lines 'n'()" },
    { "local function get(t) return t.stdin end", "io.input(get(io)) return io.read 'n'" },
    { "io.input 'f'", "return io.input():seek 'end'" },
    { "io.output(io.open('f', 'a'))", "return io.output():seek 'end'" },
    { "", "return os.clock() and N" },
    { "", "return collectgarbage 'count' and N" },
    { "", "return os.remove(os.tmpname()) and N" },
    { "", "return require('gpux.core').hash_file 'f'" },
    { "", "return debug.getinfo(1, 'l').currentline", "sed -i '1s/^/\\n/' s.lua" },
    { "", "return select(2, pcall(function() error 'x' end))", "sed -i '1s/^/\\n/' s.lua" },
    { "debug.getregistry().mine = N", "return debug.getregistry().mine" },
    { "local f = require('gpux.runtime.run_log').current debug.setupvalue(f, 1, nil)", "return N" },
    { "pcall(debug.upvaluejoin, gpux.run, 99, gpux.run, 99)", "return N" },
    { "debug.sethook(function() end, 'r')", "return N" },
    { "local gpu = gpux.device(small) class(gpu).mine = function() return gpu and N end", "return gpu.mine()" },
  }, false)
end

function T.test_a_c_module_is_never_vouched_for()
  helpers.skip_without "cc"
  local source = "void lua_pushinteger(void *, long long); int n(void *L) { lua_pushinteger(L, N); return 1; }"
    .. "void lua_pushcclosure(void *, void *, int); int luaopen_z(void *L) { lua_pushcclosure(L, n, 0); return 1; }"
  local build = ("os.execute(\"echo '%s' | cc -w -shared -fPIC -DN=\" .. N .. ' -xc - -o z.so') "):format(source)
    .. "package.cpath = './?.so' "
  assert_never_stale({
    { build, "return require 'z'()" },
    { build .. "local z = require 'z'", "return z()" },
    { build .. "require 'z'", "return require 'z'()" },
    { build, "return package.loadlib('./z.so', 'n')()" },
  }, false)
end

function T.test_a_point_that_only_writes_is_reused()
  local before = "local pr, log = print, io.tmpfile() function print(...) log:write(tostring((...))) pr(...) end"
  local project = Project.new(
    SCRIPT:format(before, "io.open('out', 'w'):close() gpux.run(small, tiny(type), { timeline = { file = 't.json' } })")
  )
  set(project, 1)
  project:write("t.json", "")
  lu.assertEquals({ (run(project, "")), (run(project, "")) }, { "1", "0" })
end

function T.test_using_the_library_changes_no_key()
  local project = Project.new [[
if arg[1] then
  for _, name in ipairs(gpux.workloads()) do gpux.workload(name) end
  gpux.run(small, gpux.workload("sgemm"):with { n = 64 }, { profile = true })
  gpux.estimate.area "t4"
  gpux.sweep({ name = "t", arch = small, workloads = tiny(function() end) }):plot { x = "sms", y = "cycles" }
  print(debug.getinfo(1, "S").source, debug.traceback() ~= nil)
end
local work = { gpux.workload("sgemm"):with { n = 64 }, tiny(function() return gpux.workload("bfs").name end) }
io.stderr:write("computed ", gpux.sweep { name = "s", arch = small, workloads = work }.computed)]]
  project:run()
  project:run "s.lua more"
  lu.assertStrContains(project.errors, "computed 0")
end

return T
