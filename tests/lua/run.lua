-- Runs the Lua tests: the suites named, as in `gpux tests/lua/run.lua arch`, or else every test_*.lua
-- here, each in a process of its own.
local core = require "gpux.core"
local files = require "gpux.base.files"
local luaunit = require "luaunit"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"
local workers = require "gpux.sweep.workers"

local SUMMARY = "%d passed, %d failed, %d skipped"

local subjects = tables.map(files.lua_names(arg[0]:match "^(.*)/" or "."), function(name)
  return name:match "^test_(.*)" or false
end)
subjects = tables.keep(subjects, function(subject)
  return subject
end)

local function run_named()
  local helpers = require "helpers"
  helpers.gpux = arg[-1]
  options.out = helpers.scratch .. "/results"
  local runner = luaunit.LuaUnit.new()
  runner:setOutputType "text"
  runner:runSuiteByInstances(tables.map({ table.unpack(arg) }, function(subject)
    assert(tables.find(subjects, subject), "there is no suite " .. subject)
    return { subject, require("test_" .. subject) }
  end))
  os.execute("rm -rf " .. files.shell_quote(helpers.scratch))

  local result = runner.result
  for _, test in ipairs(result.skippedTests) do
    print(("skipped %s: %s"):format(test.testName, test.msg))
  end
  return result.successCount, result.notSuccessCount, result.skippedCount
end

local function run_all()
  local all_passed, all_failed, all_skipped = 0, 0, 0
  workers.each(subjects, {
    jobs = options.jobs or core.cores(),
    work = function(subject)
      local command, start = tables.map({ arg[-1], arg[0], subject }, files.shell_quote), core.wall_clock()
      local output = assert(io.popen(table.concat(command, " ") .. " 2>&1")):read "a"
      return ("%s%.1f s"):format(output, core.wall_clock() - start)
    end,
    done = function(subject, output, problem)
      output = output or problem
      local passed, failed, skipped, time = output:match("\n" .. SUMMARY:gsub("%%d", "(%%d+)") .. "\n(%S+ s)$")
      print(failed == "0" and ("%-18s %3d passed in %s"):format(subject, passed, time) or subject .. "\n" .. output)
      for line in (failed == "0" and output or ""):gmatch "\n(skipped [^\n]*)" do
        print("  " .. line)
      end
      io.stdout:flush()
      all_passed, all_skipped = all_passed + (passed or 0), all_skipped + (skipped or 0)
      all_failed = all_failed + (failed or 1)
    end,
  })
  return all_passed, all_failed, all_skipped
end

local passed, failed, skipped = (#arg > 0 and run_named or run_all)()
print(SUMMARY:format(passed, failed, skipped))
os.exit(failed == 0 and passed + skipped > 0, true)
