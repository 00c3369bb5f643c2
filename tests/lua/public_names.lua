-- Today's public names, each with the Lua pattern that finds it in a program that uses it.
local arch = require "gpux.arch"
local cli = require "gpux.cli"
local costs = require "gpux.estimate.costs"
local files = require "gpux.files"
local gpux = require "gpux"
local helpers = require "helpers"
local policy = require "gpux.policy"
local result = require "gpux.result"
local tables = require "gpux.tables"

local public_names = {}

local function escaped(name)
  return (name:gsub("%p", "%%%0"))
end

---Gives `patterns` the names, under their kind. `before` is a pattern for what stands before one.
local function add(patterns, kind, names, before)
  assert(#names > 0, "found no " .. kind)
  for _, name in ipairs(names) do
    patterns[kind .. " " .. name] = (before or "%f[%w_.]") .. escaped(name) .. "%f[^%w_]"
  end
end

local function matches(text, pattern)
  local found = {}
  for match in text:gmatch(pattern) do
    found[#found + 1] = match
  end
  return found
end

-- The classes whose objects users hold, and their methods that are only for the library.
local CLASSES = {
  arch = { "Arch" },
  data_file = { "File" },
  device = { "Device" },
  ["estimate/costs"] = { "Costs" },
  ["kernel/tiles"] = { "Tile" },
  ["policy/init"] = { "Policy" },
  ptx = { "Kernel", "Module" },
  stream = { "Event", "Stream" },
  ["study/init"] = { "Study" },
  system = { "System" },
  workload = { "Workload" },
}
local INTERNAL = { "method of Device queue_launch", "method of Study describe", "method of Study identity" }

local function without_metamethods(methods)
  return tables.keep(tables.sorted_keys(methods), function(name)
    return not name:find "^__"
  end)
end

local function add_methods(patterns)
  for file, classes in pairs(CLASSES) do
    local source = files.read(("%s/%s.lua"):format(files.library, file))
    for _, class in ipairs(classes) do
      add(patterns, "method of " .. class, matches(source, "\nfunction " .. class .. ":(%l[%w_]*)"), ":")
    end
  end
  for _, name in ipairs(INTERNAL) do
    patterns[name] = nil
  end
  add(patterns, "method of a policy's self", tables.sorted_keys(require("gpux.core").policy_methods), "self:")
end

---What the error for an unknown name lists.
local function choices(object)
  local _, problem = pcall(function()
    return object[("?"):rep(30)]
  end)
  return matches(problem:match "the choices are (.*)", "[%w_]+")
end

local function add_kernel_language(patterns)
  gpux.kernel("names", {}, function(k)
    add(patterns, "part of the kernel language", choices(k), "%f[%w_]k[.:]")
    add(patterns, "method of a device value", choices(k.lane), ":")
  end)
end

local function add_archs(patterns)
  for _, key in ipairs(arch.keys) do
    add(patterns, "key", { key.name })
    for value in key.allowed:gmatch '"([%w_]+)"' do
      add(patterns, "value of " .. key.name, { value }, escaped(('["%s"] = '):format(key.name)) .. '"[^"]*%f[%w_]')
    end
  end
  add(patterns, "preset", tables.join(gpux.archs(), arch.chips(), gpux.systems()))
  add(patterns, "cost table", files.lua_names(files.home .. "/archs/costs"))
  add(patterns, "cost", costs.entries)
end

local function leaves(t, prefix, found)
  for name, value in pairs(t) do
    if type(value) == "table" and not tables.is_list(value) then
      leaves(value, prefix .. name .. ".", found)
    else
      found[#found + 1] = prefix .. name
    end
  end
  return found
end

function public_names.of_lua()
  local patterns = {}
  add(patterns, "function", tables.sorted_keys(gpux), "gpux%.")
  add(patterns, "estimate", tables.sorted_keys(gpux.estimate), "gpux%.estimate%.")
  add_methods(patterns)
  add_kernel_language(patterns)
  add_archs(patterns)
  for _, name in ipairs(gpux.workloads()) do
    local before = ('"%s",%%s*{[^}]*%%f[%%w_]'):format(name)
    add(patterns, "parameter of " .. name, tables.sorted_keys(gpux.workload(name).params), before)
  end
  add(patterns, "event", policy.EVENTS)
  add(patterns, "kind of figure", files.lua_names(files.library .. "/figure/kinds"), 'kind = "')
  add(patterns, "counter", result.counters)
  local gpu <close> = gpux.device(helpers.small)
  local array = getmetatable(gpu:array("i32", 1))
  add(patterns, "method of an array", without_metamethods(array), ":")
  add(
    patterns,
    "result field",
    leaves(gpu:launch(gpux.kernel("idle", {}, function() end), { grid = 1, block = 1 }), "", {}),
    "%f[%w_]"
  )
  return patterns
end

---A flag must stand in the text that begins with its command.
function public_names.of_commands()
  local patterns, own, commands = {}, cli.helps()
  for _, command in ipairs(tables.join({ { name = "-", text = own } }, commands)) do
    local start = '"' .. (command.name == "-" and "%f[-]" or command.name .. "%f[^%w]")
    patterns["command " .. command.name] = start
    for flags in command.text:gmatch "\n +(%-[^\n]*)" do
      for flag in flags:gsub("  .*", ""):gmatch "%f[-]%-[%w-]+" do
        local is_common = command.name ~= "-" and (flag == "-h" or flag == "--help")
        patterns[("flag of %s: %s"):format(command.name, flag)] = not is_common
            and start .. '[^"]-%f[-]' .. escaped(flag) .. '[ "]'
          or nil
      end
    end
  end
  return patterns
end

function public_names.of_c()
  local patterns, header = {}, files.read(files.home .. "/engine/gpux.h"):gsub("/%*.-%*/", "")
  add(patterns, "declaration", matches(header:gsub("GPUX_H\n", ""), "%f[%w_][gG][pP][uU][xX]_[%w_]+"))
  for tag, body, name in header:gmatch "struct ([%w_]*) ?(%b{}) ?([%w_]*);" do
    local fields = body:gsub("%(%*([%w_]+)%)%b()", "%1"):gsub("%b[]", "")
    add(patterns, "field of " .. tag .. name, matches(fields, "([%w_]+)[,;]"), ("FIELD%%(%s, "):format(tag .. name))
  end
  return patterns
end

return public_names
