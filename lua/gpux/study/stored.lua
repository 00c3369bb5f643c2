-- Reads a stored study's manifest and the rows that it describes, and checks their shape.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local literal = require "gpux.base.literal"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

local stored = { FORMAT = 1 }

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
  ["environment?"] = "table",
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

---@param folder string
---@return table
function stored.manifest(folder)
  local path = folder .. "/manifest.json"
  local manifest, problem = json.decode(text.read(path))
  if type(manifest) ~= "table" or math.type(manifest.format) ~= "integer" then
    check.fail("%s is damaged: %s", path, problem or "it has no format version")
  elseif manifest.format > stored.FORMAT then
    check.fail("%s has format %d, and this gpux reads up to %d; upgrade it", path, manifest.format, stored.FORMAT)
  end
  check_shape(manifest, MANIFEST, "", path)
  return manifest
end

---@param folder string
---@param manifest table
---@return gpux.Row[]? rows nil unless the file is the one that the manifest describes
function stored.rows(folder, manifest)
  local path = folder .. "/results.lua"
  local code = (files.exists(path) and text.read(path):match "^.*%S" or "") .. "\n" -- an editor may change its end
  local rows = core.hash(code) == manifest.files["results.lua"] and literal.decode(code:sub(#"return " + 1)) or nil
  check_shape(rows or {}, { each = ROW }, "rows", path)
  return rows
end

return stored
