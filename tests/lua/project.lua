-- A user's folder with a script in it, run through the real command line.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local Project = {}
Project.__index = Project

-- Scripts begin with this. `tiny(f)` is a workload whose metric `value` comes from f.
local PRELUDE = [[
local gpux = require "gpux"
local small = gpux.arch { sms = 1, l2 = { size = "64KiB", slices = 1 }, ["dram.channels"] = 1 }
local empty = gpux.kernel("empty", {}, function() end)
local function tiny(value, params)
  return gpux.workload { name = "tiny", params = params or { n = 1 }, run = function(gpu, p)
    gpu:launch(empty, { grid = p.n or 1, block = 32 })
    return { value = value(p, gpu) }
  end }
end
local function upto(count)
  local list = {}
  for i = 1, count do list[i] = i end
  return list
end
]]

local made = 0

function Project.new(script)
  made = made + 1
  local self = setmetatable({ folder = ("%s/project %d"):format(helpers.scratch, made) }, Project)
  files.make_folder(self.folder)
  self:script(script or "")
  return self
end

function Project:path(name)
  return self.folder .. "/" .. name
end

function Project:write(name, text)
  files.make_folder(self:path(name):match "^.*/")
  files.write(self:path(name), text)
end

function Project:read(name)
  return files.read(self:path(name))
end

function Project:script(text)
  self:write("s.lua", PRELUDE .. text)
end

---Replaces the first place where the text stands in a file.
function Project:edit(name, old, new)
  local text = self:read(name)
  local from, to = text:find(old, 1, true)
  lu.assertNotNil(from, old)
  self:write(name, text:sub(1, from - 1) .. new .. text:sub(to + 1))
end

---Runs a shell command there, in which `$GPUX` is the program.
function Project:shell(command)
  return helpers.shell(
    ("GPUX=%s; cd %s && { %s\n}"):format(files.shell_quote(helpers.gpux), files.shell_quote(self.folder), command)
  )
end

function Project:gpux(arguments)
  return self:shell('"$GPUX" ' .. arguments)
end

---The same, and it must succeed. Gives its output without the last newline; `errors` has the rest.
function Project:run(arguments)
  local status, output, errors = self:gpux(arguments or "s.lua")
  lu.assertEquals(status, 0, errors)
  self.errors = errors
  return (output:gsub("\n$", ""))
end

---Whether two studies have the same files, apart from their stores.
function Project:assert_same_study(a, b)
  local status, output = self:shell(("diff -rq -x points -x '.*.partial' %s %s"):format(a, b))
  lu.assertEquals(status, 0, output)
end

return Project
