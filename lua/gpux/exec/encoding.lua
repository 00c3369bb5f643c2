-- Commands as bytes. docs/programs.md describes this, and every later release must read it: add
-- commands under new codes, and never change one.
local tables = require "gpux.base.tables"

local encoding = {}

-- By code. A field is an integer unless it says otherwise.
local COMMANDS = {
  "allocate address size:count slack:count kind:memory",
  "free address",
  "module name:text ptx:text registers:counts",
  "variables module address offsets:counts",
  "write stream address bytes:text",
  "read stream address bytes:text",
  "copy stream to from size:count",
  "fill stream address size:count value",
  "launch stream module kernel:text grid:shape block:shape cluster:shape shared cooperative:flag stack arguments:text",
  "stream stream blocking:flag",
  "record stream event",
  "wait stream event",
  "sync",
  "sync_stream stream",
  "sync_event event",
  "store address bytes:text",
  "expect address bytes:text",
  "about program:text arch:text version:text outputs:count kernels:counts launches:text",
}

---@type table<string, { write: (fun(value: any): string), read: fun(bytes: string, at: integer): any, integer }>
local TYPES = { counts = {}, shape = {}, flag = {} }

for name, format in pairs { integer = "<i8", text = "<s8" } do
  TYPES[name] = {
    write = function(value)
      return format:pack(value)
    end,
    read = function(bytes, at)
      return format:unpack(bytes, at)
    end,
  }
end

---@param base string
---@param accepts fun(value: any): any
---@return table
local function narrowed(base, accepts)
  return {
    write = TYPES[base].write,
    read = function(bytes, at)
      local value, after = TYPES[base].read(bytes, at)
      assert(accepts(value))
      return value, after
    end,
  }
end

-- No address space holds this much, and sums of such counts cannot wrap round.
local COUNT_BITS = 48

TYPES.count = narrowed("integer", function(count)
  return count >> COUNT_BITS == 0
end)

TYPES.memory = narrowed("text", function(kind)
  return kind == "device" or kind == "managed" or kind == "pinned"
end)

function TYPES.flag.write(value)
  return TYPES.integer.write(value and 1 or 0)
end

function TYPES.flag.read(bytes, at)
  return TYPES.integer.read(bytes, at) ~= 0, at + 8
end

function TYPES.shape.write(value)
  return string.pack("<i8i8i8", table.unpack(value))
end

function TYPES.shape.read(bytes, at)
  local x, y, z, after = string.unpack("<i8i8i8", bytes, at)
  return { x, y, z }, after
end

function TYPES.counts.write(value)
  local entries = tables.map(tables.sorted_keys(value), function(name)
    return string.pack("<s8i8", name, value[name])
  end)
  return TYPES.integer.write(#entries) .. table.concat(entries)
end

function TYPES.counts.read(bytes, at)
  local counts, size = {}, TYPES.integer.read(bytes, at)
  at = at + 8
  for _ = 1, size do
    local name, count, after = string.unpack("<s8i8", bytes, at)
    counts[name], at = count, after
  end
  return counts, at
end

-- By code and by name.
local layouts = {}
for code, line in ipairs(COMMANDS) do
  local layout = { code = code, op = line:match "%S+" }
  for name, type in line:gmatch " (%w+):?(%w*)" do
    layout[#layout + 1] = { name = name, type = TYPES[type] or TYPES.integer }
  end
  layouts[code], layouts[layout.op] = layout, layout
end

---@param command gpux.MachineCommand
---@return string
function encoding.encode(command)
  local layout = layouts[command.op]
  local pieces = { string.char(layout.code) }
  for i, field in ipairs(layout) do
    pieces[i + 1] = field.type.write(command[field.name])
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
    command[field.name], after = field.type.read(bytes, after)
  end
  return command, after
end

return encoding
