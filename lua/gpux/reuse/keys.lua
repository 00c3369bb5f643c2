-- A point's key: a hash of all that is known to bear on its result before it runs.
local core = require "gpux.core"
local files = require "gpux.base.files"
local fingerprint = require "gpux.reuse.fingerprint"
local inputs = require "gpux.reuse.inputs"
local library = require "gpux.reuse.library"
local tables = require "gpux.base.tables"

local keys = {}

local NEEDS_PTX = "-ptx"

-- These folders only draw what is already known.
local OUTSIDE_THE_KEY = { ["/figure"] = true, ["/report"] = true }

---@param within string a folder of the library
---@param listing string[]
---@return string[]
local function list_library(within, listing)
  for _, name in ipairs(files.list(files.library .. within)) do
    local path = within .. "/" .. name
    if name:find "^[^.]+%.lua$" then
      listing[#listing + 1] = path .. " " .. (core.hash_file(files.library .. path) or "")
    elseif not name:find "%." and not OUTSIDE_THE_KEY[path] then
      list_library(path, listing)
    end
  end
  return listing
end

local versions

---@return { gpux: string, lua: string, engine: string, library: string }
function keys.versions()
  local _ <close> = inputs.quiet()
  versions = versions
    or {
      gpux = core.version,
      lua = core.lua,
      engine = core.engine,
      library = core.hash(table.concat(list_library("", {}), "\n")),
    }
  return versions
end

---@class gpux.Hashed
---@field hash string?
---@field no_reuse string?
---@field [any] gpux.Hashed by the name and the value of the next parameter that is an object

---A workload's code is hashed together with the policies and the parameters that are objects, since
---they may reach the same things. Many points have the same ones.
---@param work gpux.Workload
---@param policies table<string, gpux.Policy>
---@param known gpux.Hashed
---@return string
---@return string? no_reuse
local function workload_text(work, policies, known)
  local function descend(step)
    known[step] = known[step] or {}
    known = known[step]
  end
  local plain, objects = {}, {}
  descend(work.run)
  for _, name in ipairs(tables.sorted_keys(work.params)) do
    local value = work.params[name]
    if type(value) == "number" or type(value) == "string" or type(value) == "boolean" then
      plain[#plain + 1] = ("%q=%q"):format(name, value)
    else
      objects[name] = value
      descend("." .. name)
      descend(value)
    end
  end
  for _, key in ipairs(tables.sorted_keys(policies)) do
    descend(key)
    descend(policies[key])
  end
  if not known.hash then
    known.hash, known.no_reuse = fingerprint.of { work.run, objects, policies }
  end
  return known.hash .. table.concat(plain, " "), known.no_reuse
end

---Gives each point its `key`, and a `no_reuse` if that may miss a change. Call it just before the
---points run, because their code can reach variables that the script changes.
---@param points gpux.Point[]
---@param seed integer
---@param run_options gpux.RunOptions
function keys.assign(points, seed, run_options)
  -- A point runs the library, and so whatever the script has made of it and of Lua's own functions.
  local versions_used, state, of_library = keys.versions(), library.state()
  local common, of_state = fingerprint.of { versions_used, seed, run_options, state }
  local known = {}
  for index, point in ipairs(points) do
    local text, no_reuse = workload_text(point.workload, point.policies or {}, known)
    point.no_reuse = of_library or of_state or no_reuse
    -- Points that differ only in what has no hash must not share a key.
    point.key = core.hash(common .. point.identity .. text .. (point.no_reuse and " " .. index or ""))
      .. (point.needs_ptx and NEEDS_PTX or "")
  end
end

---@param point gpux.Point
---@return string # the key that it would have with the opposite `needs_ptx`
function keys.twin(point)
  return point.needs_ptx and point.key:sub(1, -#NEEDS_PTX - 1) or point.key .. NEEDS_PTX
end

return keys
