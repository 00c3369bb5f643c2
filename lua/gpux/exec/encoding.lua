-- Commands as bytes. docs/programs.md describes this, and every later release must read it: add
-- commands under new codes, and never change one.
local tables = require "gpux.base.tables"

local encoding = {}

local LAUNCH =
  "launch stream module kernel:text grid:shape block:shape cluster:shape shared cooperative:flag stack arguments:text"

-- By code. A field is an integer unless it says otherwise. A name that comes again adds an optional field.
local COMMANDS = {
  "allocate address size:count slack:count kind:memory",
  "free address",
  "module name:text ptx:text registers:counts",
  "variables module address offsets:counts",
  "write stream address bytes:text",
  "read stream address bytes:text",
  "copy stream to from size:count",
  "fill stream address size:count value",
  LAUNCH,
  "stream stream blocking:flag",
  "record stream event",
  "wait stream event",
  "sync",
  "sync_stream stream",
  "sync_event event",
  "store address bytes:text",
  "expect address bytes:text",
  "about program:text arch:text version:text outputs:count kernels:counts launches:text",
  "sass_module name:text ptx:text registers:counts listings:texts recorded:text",
  LAUNCH .. " carveout",
}

-- No address space holds this much, and sums of such counts cannot wrap round.
local COUNT_BITS = 48

local MEMORY_KINDS = { device = true, managed = true, pinned = true }
local FORMATS = { text = "<s8", memory = "<s8", shape = "<i8i8i8" }
local ENTRIES = { counts = "<s8i8", texts = "<s8s8" }

---@param type string
---@param value any
---@return string
local function write(type, value)
  if ENTRIES[type] then
    local entries = tables.map(tables.sorted_keys(value), function(name)
      return string.pack(ENTRIES[type], name, value[name])
    end)
    return string.pack("<i8", #entries) .. table.concat(entries)
  end
  local values = type == "shape" and value or { type == "flag" and (value and 1 or 0) or value }
  return string.pack(FORMATS[type] or "<i8", table.unpack(values))
end

---@param type string
---@param bytes string
---@param at integer
---@return any
---@return integer after
local function read(type, bytes, at)
  local values = { string.unpack(FORMATS[type] or "<i8", bytes, at) }
  local value, after = values[1], table.remove(values)
  assert(type ~= "count" or value >> COUNT_BITS == 0)
  assert(type ~= "memory" or MEMORY_KINDS[value])
  if ENTRIES[type] then
    local map = {}
    for _ = 1, value do
      local name, entry
      name, entry, after = string.unpack(ENTRIES[type], bytes, after)
      map[name] = entry
    end
    return map, after
  elseif type == "flag" then
    return value ~= 0, after
  end
  return type == "shape" and values or value, after
end

-- By code and by name.
local layouts = {}
for code, line in ipairs(COMMANDS) do
  local layout = { code = code, op = line:match "%S+" }
  layout.shorter = layouts[layout.op]
  for name, type in line:gmatch " (%w+):?(%w*)" do
    layout[#layout + 1] = { name = name, type = type }
  end
  layouts[code], layouts[layout.op] = layout, layout
end

---@param command gpux.MachineCommand
---@return string
function encoding.encode(command)
  local layout = layouts[command.op]
  while layout.shorter and command[layout[#layout].name] == nil do
    layout = layout.shorter
  end
  local pieces = { string.char(layout.code) }
  for i, field in ipairs(layout) do
    pieces[i + 1] = write(field.type, command[field.name])
  end
  return table.concat(pieces)
end

---Raises an error on malformed bytes.
---@param bytes string
---@param at integer
---@return gpux.MachineCommand
---@return integer after
function encoding.decode(bytes, at)
  local layout = layouts[bytes:byte(at)]
  local command, after = { op = layout.op }, at + 1
  for _, field in ipairs(layout) do
    command[field.name], after = read(field.type, bytes, after)
  end
  return command, after
end

return encoding
