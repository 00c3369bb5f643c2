-- Builds and runs the programs of tests/cuda.
local core = require "gpux.core"
local files = require "gpux.base.files"
local helpers = require "helpers"
local json = require "gpux.base.json"
local lu = require "luaunit"

local programs = {}

local quote = files.shell_quote

function programs.source(name)
  return quote(helpers.home .. "/tests/cuda/" .. name)
end

---Runs the compiler's command unless it has already made the program.
function programs.build(name, command)
  helpers.skip_without(command:match "%S+")
  if not files.exists(helpers.scratch .. "/" .. name) then
    local status, _, errors = helpers.shell(command .. " -o " .. name)
    lu.assertEquals(status, 0, errors)
  end
  return "./" .. name
end

function programs.library(name)
  return quote(core.shim_folder .. "/" .. name)
end

---The command for a scene of plain.c.
function programs.plain(scene, version)
  version = version or "12"
  local sources = programs.source "plain.c" .. " " .. programs.source "rules.c"
  local command = ("cc -pthread %s %s"):format(sources, programs.library("libcudart.so." .. version))
  return ("%s %s %s"):format(programs.build("plain" .. version, command), programs.source "plain.ptx", scene)
end

---Like helpers.cli, with a cache of its own.
function programs.gpux(arguments, before)
  return helpers.shell(("%s GPUX_CACHE=cache %s %s"):format(before or "", quote(helpers.gpux), arguments))
end

---Runs a program that must pass its own checks; gives the report, standard output and standard error.
---The exit status must be 0 unless given.
function programs.pass(options, command, expected)
  local status, output, errors = programs.gpux(("exec %s --json report.json -- %s"):format(options, command))
  lu.assertEquals({ status, output:match "CHECK .*" }, { expected or 0, "CHECK PASS\n" }, errors)
  return json.decode(files.read(helpers.scratch .. "/report.json")), output, errors
end

return programs
