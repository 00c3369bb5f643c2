-- Checks that a stored study's manifest and rows have the shape that the library relies on.
local check = require "gpux.base.check"
local tables = require "gpux.base.tables"

local shapes = {}

---A type's name; or a table of its fields' shapes, where `each` stands for all and a name with "?" may be absent.
---@alias gpux.StoredShape string|table<string, gpux.StoredShape>

---@type gpux.StoredShape
local MANIFEST = {
  name = "string",
  axes = { each = "string" },
  derived = { each = "string" },
  archs = { each = "table" },
  workloads = { each = { ["params?"] = "table" } },
  files = "table",
  versions = "table",
  ["arguments?"] = { each = "string" },
  ["costs?"] = "table",
  ["policies?"] = { each = "table" },
  ["script?"] = { ["path?"] = "string", ["folder?"] = "string", ["relative?"] = "string", ["text?"] = "string" },
  ["search?"] = "table",
}

---@type gpux.StoredShape
local ROW = {
  arch = "string",
  workload = "string",
  status = "string",
  point = "table",
  ["error?"] = "string",
  ["estimated?"] = "table",
  ["result?"] = { metrics = "table" },
}

---@param value any
---@param shape gpux.StoredShape
---@param place string the value's dotted name
---@param path string the file's
local function check_shape(value, shape, place, path)
  local expected = type(shape) == "table" and "table" or shape
  if value == nil then
    check.fail("%s is damaged: it lacks '%s'", path, place)
  elseif type(value) ~= expected then
    check.fail("%s is damaged: '%s' is a %s, and should be a %s", path, place, type(value), expected)
  end
  if type(shape) == "table" then
    for _, key in ipairs(tables.sorted_keys(shape.each and value or shape)) do
      local name = shape.each and key or key:gsub("%?$", "")
      if name == key or value[name] ~= nil then
        check_shape(value[name], shape.each or shape[key], (place == "" and "" or place .. ".") .. tostring(name), path)
      end
    end
  end
end

---@param manifest table
---@param path string
function shapes.check_manifest(manifest, path)
  check_shape(manifest, MANIFEST, "", path)
end

---@param rows any
---@param path string
function shapes.check_rows(rows, path)
  check_shape(rows, { each = ROW }, "rows", path)
end

return shapes
