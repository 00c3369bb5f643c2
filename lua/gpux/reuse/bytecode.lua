-- Reads what string.dump makes of a Lua 5.4 function: its code apart from line numbers, which a
-- stripped dump still has, and which fields of its upvalues that code can reach. Globals are the
-- fields of the upvalue _ENV.
local bytecode = {}

---@class gpux.Reach
---@field upvalue integer
---@field path (string|integer)[] as in `upvalue.a.b[1]`; empty for the whole value

local HEADER_BYTES = 32
local GETUPVAL, SETUPVAL, GETTABUP, GETI, GETFIELD, SETTABUP = 9, 10, 11, 13, 14, 15
local RETURN, RETURN1 = 70, 72
local INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 3, 19, 4, 20
local NUMBER_BYTES = { [INTEGER] = string.packsize "j", [FLOAT] = string.packsize "n" }
local DEBUG_LISTS = 4

---@class gpux.Prototype
---@field instructions integer[]
---@field strings table<integer, string> among its constants
---@field inherited table<integer, integer> which of its parent's upvalues each of its own is
---@field children gpux.Prototype[]

---@param dump string
---@param code string[] gains the bytes that matter
---@return gpux.Prototype
local function parse(dump, code)
  local at = HEADER_BYTES + 1
  local function take(count)
    at = at + count
    return dump:sub(at - count, at - 1)
  end
  local function size()
    local value, byte = 0, 0
    while byte < 0x80 do
      byte = take(1):byte()
      value = value << 7 | byte & 0x7F
    end
    return value
  end

  local function prototype(is_nested)
    local _, _, _ = size(), size(), size() -- its source, and its first and last line
    local start, self = at, { instructions = {}, strings = {}, inherited = {}, children = {} }
    take(3)
    for i = 1, size() do
      self.instructions[i] = string.unpack("I4", take(4))
    end
    for i = 0, size() - 1 do
      local tag = take(1):byte()
      if tag == SHORT_STRING or tag == LONG_STRING then
        self.strings[i] = take(size() - 1)
      else
        take(NUMBER_BYTES[tag] or 0)
      end
    end
    code[#code + 1] = dump:sub(start, at - 1)
    local upvalues = take(3 * size())
    for i = 0, #upvalues // 3 - 1 do
      local is_parents_local, index = upvalues:byte(3 * i + 1, 3 * i + 2)
      self.inherited[i] = is_parents_local == 0 and index or nil
    end
    -- Where the outermost function found its upvalues changes with any new local above it.
    local children = size()
    code[#code + 1] = string.pack("s4I4", is_nested and upvalues or "", children)
    for i = 1, children do
      self.children[i] = prototype(true)
    end
    take(DEBUG_LISTS)
    return self
  end

  local main = prototype(false)
  assert(at == #dump + 1, "this release of Lua dumps functions in an unknown way")
  return main
end

---@param instruction integer
---@return integer opcode
---@return integer a
---@return integer b
---@return integer c
local function fields(instruction)
  return instruction & 0x7F, instruction >> 7 & 0xFF, instruction >> 16 & 0xFF, instruction >> 24
end

---Extends the path while the next instruction replaces the value in its register by a field of it.
---@param prototype gpux.Prototype
---@param at integer
---@param register integer
---@param path (string|integer)[]
---@return (string|integer)[]
local function follow(prototype, at, register, path)
  local opcode, a, b, c = fields(prototype.instructions[at + 1])
  if (opcode ~= GETFIELD and opcode ~= GETI) or a ~= register or b ~= register then
    return path
  end
  path[#path + 1] = opcode == GETI and c or prototype.strings[c]
  return follow(prototype, at + 1, register, path)
end

---@param prototype gpux.Prototype
---@param outermost fun(index: integer): integer? the dumped function's upvalue behind one of this one's
---@param reaches gpux.Reach[]
local function scan(prototype, outermost, reaches)
  for at, instruction in ipairs(prototype.instructions) do
    local opcode, a, b, c = fields(instruction)
    local path = opcode == GETUPVAL and follow(prototype, at, a, {})
      or opcode == GETTABUP and follow(prototype, at, a, { prototype.strings[c] })
      or opcode == SETTABUP and { prototype.strings[b] }
      or opcode == SETUPVAL and {}
    local upvalue = path and outermost(opcode == SETTABUP and a or b)
    reaches[#reaches + 1] = upvalue and { upvalue = upvalue, path = path } or nil
  end
  for _, child in ipairs(prototype.children) do
    scan(child, function(index)
      return child.inherited[index] and outermost(child.inherited[index])
    end, reaches)
  end
end

---@param action function written in Lua
---@return string code the same wherever the function stands in its file
---@return gpux.Reach[]
function bytecode.read(action)
  local code, reaches = {}, {}
  local main = parse(string.dump(action, true), code)
  scan(main, function(index)
    return index + 1
  end, reaches)
  return table.concat(code), reaches
end

---@param action function written in Lua
---@return boolean # false if none of its own `return` statements has one
function bytecode.returns_a_value(action)
  for _, instruction in ipairs(parse(string.dump(action, true), {}).instructions) do
    local opcode, _, values_and_one = fields(instruction)
    if (opcode == RETURN or opcode == RETURN1) and values_and_one ~= 1 then
      return true
    end
  end
  return false
end

return bytecode
