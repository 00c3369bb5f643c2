-- How far is gpux from a real H100 on 41 application kernels? See applications/README.md.
local argparse = require "argparse"
local cases = require "gpux.validation.applications.cases"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local command = require "gpux.validation.command"
local figures = require "gpux.validation.applications.figures"
local files = require "gpux.base.files"
local options = require "gpux.base.options"
local read_settings = require "gpux.cli.settings"
local report = require "gpux.validation.applications.report"
local simulate = require "gpux.validation.applications.simulate"
local tables = require "gpux.base.tables"

local parser = argparse("gpux experiments/applications.lua", "Compare gpux with a real H100 on application kernels.")
parser:argument("settings", "key=value, as in l1.ways=8."):args "*"
parser:option("--arch", "A preset's name, or a file's path.", "h100")
code.declare(parser)
parser:option("--only", "The cases that match one of these Lua patterns, with commas between.")
parser:flag("--power", "Compare power instead of cycles, with warm caches.")
parser:option("--format", "Of the figures.", "svg"):choices { "svg", "pdf", "png" }
local given = parser:parse { ... }
code.checked("--code", given.code)
local arch = read_settings(given)

local chosen = tables.keep(cases.read(command.names(given.only)), given.power and "watts" or "cycles")
if #chosen == 0 then
  check.fail("--only matches no case%s of %s/h100.csv", given.power and " with watts" or "", cases.FOLDER)
end

local folder = options.out .. (given.power and "/applications_power" or "/applications")
simulate(chosen, {
  arguments = tables.join({ "--arch", given.arch }, given.code and { "--code", given.code } or {}, given.settings),
  folder = folder .. "/reports",
  is_warm = given.power,
})

local ran, bad = tables.keep(chosen, "launch"), tables.keep(chosen, "problem")
local codes = tables.sorted_keys(tables.as_set(tables.map(tables.map(ran, "launch"), "code")))
io.write(given.power and report.power(ran, arch) or report.timing(ran))
print(("%d of %d cases %s"):format(#chosen - #bad, #chosen, given.power and "ran" or "gave the card's checksum"))
for _, case in ipairs(bad) do
  check.say("%s: %s", case.name, case.problem)
end

---@param name string
---@return string
local function figure(name)
  return ("%s/%s.%s"):format(folder, name, given.format)
end

if #ran > 0 then
  print(("The code was %s, on %s. In %s:"):format(table.concat(codes, " and "):upper(), arch.name, folder))
  local paths = { folder .. "/reports" }
  if given.power then
    paths[#paths + 1] = figures.power(ran, arch, figure "power")
  else
    paths[2] = folder .. "/cases.csv"
    files.write(paths[2], report.csv(ran))
    paths[#paths + 1] = figures.cycles(ran, figure "cycles")
    paths[#paths + 1] = figures.warps(ran, figure "warps")
  end
  for _, path in ipairs(paths) do
    print("  " .. path:match "[^/]*$")
  end
end
if #bad > 0 then
  check.fail("%d of the cases failed or gave a wrong checksum", #bad)
end
