-- gpux.file: a file as a workload's parameter, which its content identifies.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local defer = require "gpux.base.defer"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"

local data_file = {}

---@class gpux.File
---@field path string
---@field name string as it was typed
local File = {}
File.__index = File

---@return string
function File:read()
  return files.read(self.path)
end

---@param ... any formats, as for io.lines
---@return function
function File:lines(...)
  return io.lines(self.path, ...)
end

function File:__tostring()
  return self.path
end

---@param left any
---@param right any
---@return string
function File.__concat(left, right)
  return tostring(left) .. tostring(right)
end

---@return any
function File:__identity()
  return tables.merge(self, { path = core.hash_file(self.path) or false })
end

---@param value any
---@return string? path nil unless the value is a gpux.file
function data_file.path_of(value)
  return getmetatable(value) == File and value.path or nil
end

---@param path string|gpux.File
---@return gpux.File
function data_file.new(path)
  local name = check.type("gpux.file", data_file.path_of(path) or path, "string") --[[@as string]]
  local found = files.find(name) or check.fail("there is no file %s", name)
  -- Opening it proves that it can be read, and lists it among the script's data.
  files.open(found):close()
  return setmetatable({ path = found, name = name }, File)
end

---What Lua raises when an allocation fails.
data_file.NO_MEMORY = "not enough memory"

---While the value is open, running out of memory is an error that names the file.
---@param path string|gpux.File
---@return table # to close
function data_file.name_if_out_of_memory(path)
  return defer(function(problem)
    if problem == data_file.NO_MEMORY then
      check.fail("%s needs more memory than the host gives this process", path)
    end
  end)
end

calls.guard(File, "file:")

return data_file
