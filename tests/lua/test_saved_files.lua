-- Scripts, archs, policies and measurements as people save them, and names and units as they type them.
local Project = require "project"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local literal = require "gpux.base.literal"
local lu = require "luaunit"
local measurements = require "gpux.validation.measurements"
local tables = require "gpux.base.tables"

local T = {}

function T.test_lua_files_from_windows_in_an_accented_folder()
  local project = Project.new()
  local function save(name, text)
    project:write("mes études/" .. name, "\u{FEFF}" .. text:gsub("\n", "\r\n\r\n\t"))
  end
  save("puce à.lua", '-- é\nreturn { sms = 1, clock = "1.5 GHz" }')
  save("règle.lua", 'return require("gpux").scheduler { name = "last",\npick = function(_, r) return r[#r] end }')
  save("taille.lua", "-- a module\nreturn 64")
  save(
    "s.lua",
    [[#!/usr/bin/env gpux
    local gpux = require "gpux"
    local arch = gpux.arch("puce à.lua"):with { ["sm.scheduler"] = "règle.lua" }
    local work = gpux.workload("vecadd"):with { n = require "taille" }
    print(arch.clock, gpux.sweep { name = "é", arch = arch, workloads = work }.rows[1].status)]]
  )
  local _, output, errors = project:shell [["$GPUX" 'mes études/s.lua']]
  lu.assertEquals(output, "1500000000\tok\n", errors)
  project:run "verify results/é"
end

function T.test_modules_from_windows()
  local project, module = Project.new(), "-- é\nreturn [[a\nb]]\n"
  local wide = module:gsub("é", "e"):gsub(".", "%0\0")
  for _, call in ipairs { 'require "m"', 'dofile "m.lua"', 'assert(loadfile "m.lua")()' } do
    project:write("s.lua", ("print((%s) == 'a\\nb')"):format(call))
    for _, saved in ipairs { "\u{FEFF}" .. module:gsub("\n", "\r\n"), string.dump(assert(load(module))) } do
      project:write("m.lua", saved)
      lu.assertEquals(project:run "s.lua", "true")
    end
    for _, saved in ipairs { "\xFF\xFE" .. wide, "\xFE\xFF\0" .. wide:sub(1, -2), wide } do
      project:write("m.lua", saved)
      lu.assertStrMatches(select(3, project:gpux "s.lua"), "gpux: s.lua:1: .*m.lua is binary or UTF%-16; save it as.*")
    end
  end
end

function T.test_a_point_that_could_not_load_a_module_runs_again_once_it_can()
  local project = Project.new()
  project:write(
    "s.lua",
    [[local gpux = require "gpux"
    local work = gpux.workload { name = "w", run = function() return { has = pcall(require, "m") and 1 or 0 } end }
    print(gpux.sweep { name = "s", arch = { sms = 1 }, workloads = work }.rows[1].result.metrics.has)]]
  )
  for _, case in ipairs { { "\xFF\xFE-\0-\0", "0" }, { "return 1", "1" }, { "return +", "0" }, { "return 2", "1" } } do
    project:write("m.lua", case[1])
    lu.assertEquals(project:run "s.lua", case[2])
  end
end

---Settings for a locale that has decimal commas: an installed one, or else one that is made here.
local function comma_locale()
  for _, settings in ipairs { "LC_ALL=de_DE.UTF-8", "LC_ALL=de_DE.ISO-8859-1", 'LOCPATH="$PWD" LC_ALL=commas' } do
    if settings:find "LOCPATH" then
      helpers.write("commas.def", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
      helpers.shell "localedef --force -i commas.def ./commas"
    end
    if select(2, helpers.shell(settings .. " locale decimal_point")) == ",\n" then
      return settings
    end
  end
  lu.skip "no locale with decimal commas is installed, and localedef cannot make one"
end

function T.test_the_locale_changes_nothing()
  helpers.write("halves.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2.5\n")
  helpers.write(
    "locale.lua",
    [[local gpux = require "gpux"
    print(gpux.arch({ clock = "1.5 GHz" }).clock, gpux.matrix("halves.mtx").values[1])]]
  )
  local _, output, errors = helpers.shell(("%s %s locale.lua"):format(comma_locale(), files.shell_quote(helpers.gpux)))
  lu.assertEquals(output, "1500000000\t2.5\n", errors)
end

function T.test_capital_endings_and_lone_carriage_returns()
  local project = Project.new()
  project:write("MINE.LUA", "return { sms = 1 }")
  project:write("P.LUA", 'return require("gpux").scheduler { name = "last", pick = function(_, r) return r[#r] end }')
  project:write("W.LUA", 'return require("gpux").workload("vecadd"):with { n = 64 }')
  lu.assertStrContains(project:run "run MINE.LUA W.LUA sm.scheduler=P.LUA --json", '"arch":"MINE"')
  project:write("S.LUA", "#!/usr/bin/env gpux\rprint(7)\r")
  lu.assertEquals(project:run "S.LUA", "7")
  project:write("wide.lua", "\xFF\xFE-\0-\0")
  lu.assertStrContains(select(3, project:gpux "wide.lua"), "wide.lua is binary or UTF-16")
end

function T.test_names_and_units()
  local arch = gpux.arch("V100"):with { clock = "1.38 ghz", ["l2.size"] = " 6 MB ", ["sm.scheduler"] = "Round-Robin" }
  lu.assertEquals({ arch.clock, arch.l2.size, arch.sm.scheduler }, { 1380000000, 6 << 20, "round_robin" })
  lu.assertEquals(arch:with({ ["sm.scheduler"] = "GTO" }).sm.scheduler, "greedy")
  local pasted =
    { clock = "1.5\u{A0}GHz", ["dispatch.launch_latency"] = "5\u{202F}\u{3BC}s", ["sm.scheduler"] = "oldest first" }
  arch = arch:with(pasted)
  lu.assertEquals({ arch.clock, arch.dispatch.launch_latency, arch.sm.scheduler }, { 1.5e9, 5e-6, "oldest_first" })
  local names = { gpux.arch("H100-PCIe").name, gpux.arch("RTX 2060").name, gpux.workload("FMA-chain").name }
  lu.assertEquals(names, { "h100_pcie", "rtx2060", "fma_chain" })
  for key, value in pairs { clock = "1,380 MHz", ["l2.size"] = "6 Mb", ["dram.bandwidth"] = "900 Gb/s" } do
    helpers.fails(function()
      arch:with { [key] = value }
    end, key, value, "the units are")
  end
end

local CLEAN = [[
gpu,kernel,bytes_per_element,block_threads,blocks_per_sm,threads_per_sm,bandwidth_gb_s
v100,init,8,1024,1,1024,812.5
v100,init,8,1024,2,2048,1234.125
]]

local function read(text, name)
  local folder = ("%s/mesures %s"):format(helpers.scratch, name or "é")
  files.make_folder(folder)
  files.write(folder .. "/" .. (name or "stream.csv"), text)
  return tables.map(measurements.read(folder), function(point)
    return { point.gpu, point.row.kernel, point.x, point.measured }
  end)
end

function T.test_measurements_from_spreadsheets()
  local german = CLEAN:gsub("[,.]", { [","] = ";", ["."] = "," })
  local expected = { { "v100", "init", 1024, 812.5 }, { "v100", "init", 2048, 1234.125 } }
  for _, text in ipairs {
    CLEAN,
    german,
    "\u{FEFF}sep=;\r\n" .. german:gsub("\n", "\r\n"),
    german:gsub("1234", "1.234"):gsub("2048", "2.048"),
    german:gsub("1234", "1\u{202F}234"),
    CLEAN:gsub(",", "\t"),
    CLEAN:gsub(",", " , "),
    CLEAN:gsub("(%d+)%.(%d+)", '"%1,%2"'),
    CLEAN:gsub("2048", '"2,048"'),
    CLEAN:upper():gsub("_", " "),
    "Bandwidth of our GPU,,\n\n" .. CLEAN:gsub("\n", ",\n,,,\n") .. "# the end\nTotal,,16,2048,3,3072,2046.625",
    CLEAN:gsub("^(.-\n)(.-\n)", "%1%2%1") .. "",
  } do
    lu.assertEquals(read(text), expected, text)
  end
  lu.assertEquals(read(CLEAN, "Stream.CSV"), expected)
end

function T.test_unclear_measurements_are_refused()
  for _, case in ipairs {
    { CLEAN:gsub("%.", ","), "row 1 has more cells than the header" },
    {
      CLEAN:gsub(",", ";"):gsub("%.%d+", ""):gsub("1234", "1,234"),
      "row 2: bandwidth_gb_s: 1,234 may be 1234 or 1.234",
    },
    { CLEAN:gsub("gpu", "card"), "no header with a gpu column" },
    { CLEAN:gsub("blocks_per_sm", "block_threads"), "two values for block_threads" },
    { CLEAN:gsub(",8,", ",8 B,"), 'row 1: bytes_per_element: got "8 B"' },
    { CLEAN:gsub(".", "%0\0"), "UTF-16" },
  } do
    helpers.fails(function()
      read(case[1])
    end, "stream.csv", case[2])
  end
end

function T.test_a_table_that_would_never_end_is_not_stored()
  local looped, doubled, most = {}, {}, literal.MOST_VALUES
  looped.a, looped.b = looped, looped
  lu.assertEquals(literal.encode(looped, type), '{a="table",b="table"}')
  lu.assertStrContains(select(2, pcall(literal.encode, looped)), "holds itself, or is deeper than the limit of 32")
  for _ = 1, 30 do
    doubled = { doubled, doubled }
  end
  literal.MOST_VALUES = 1000 -- the real limit would take seconds to reach
  local _, message = pcall(literal.encode, doubled)
  literal.MOST_VALUES = most
  lu.assertStrContains(message, "more than 1000 values")
end

return T
