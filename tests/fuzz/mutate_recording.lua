-- Changes a recording's input by whole commands and fields. A change of its bytes seldom leaves it readable.
local encoding = require "gpux.exec.encoding"
local tables = require "gpux.base.tables"

local STEPS = { 1, 4, 64, 4096, 1 << 20, 1 << 40 }
local EDGES = { 0, 1, -1, 1 << 31, 1 << 32, 1 << 47, 1 << 48, math.maxinteger, math.mininteger }

local function any(list)
  return list[math.random(#list)]
end

local function commands_in(bytes)
  local commands, at = {}, 1
  while at <= #bytes do
    commands[#commands + 1], at = encoding.decode(bytes, at)
  end
  return commands
end

local function other_number(number, commands)
  local donor = any(commands)
  local borrowed = donor[any(tables.sorted_keys(donor))]
  return any { any(EDGES), number + any(STEPS), number - any(STEPS), math.type(borrowed) and borrowed or 2 }
end

local function change_field(holder, commands, mutate_bytes)
  local key = next(holder) and any(tables.sorted_keys(holder)) or "op"
  local value = holder[key]
  if type(value) == "table" then
    change_field(value, commands, mutate_bytes)
  elseif type(value) == "number" then
    holder[key] = other_number(value, commands)
  elseif type(value) == "boolean" then
    holder[key] = not value
  elseif key ~= "op" then
    holder[key] = mutate_bytes(value)
  end
end

local function change(commands, mutate_bytes)
  local way = math.random(8)
  if way == 1 and #commands > 1 then
    table.remove(commands, math.random(#commands))
  elseif way <= 3 then
    table.insert(commands, math.random(#commands + 1), tables.merge(any(commands)))
  else
    change_field(any(commands), commands, mutate_bytes)
  end
end

---Gives nothing unless the input's first frame is whole commands.
return function(bytes, mutate_bytes)
  local split = bytes:find("FRAME", 2, true) or 1
  local is_whole, commands = pcall(commands_in, bytes:sub(2, split - 1))
  if is_whole and #commands > 0 then
    change(commands, mutate_bytes)
    return bytes:sub(1, 1) .. table.concat(tables.map(commands, encoding.encode)) .. bytes:sub(split)
  end
end
