-- Collects a kernel's PTX while its body runs.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"
local types = require "gpux.kernel.types"

local LANGUAGE = "@" .. files.library .. "/kernel/"
local KIT = "@" .. files.library .. "/workloads/common/init.lua"

-- A Lua loop or recursion that goes too far would otherwise fill the host's memory.
local MOST_INSTRUCTIONS, DEEPEST_NESTING = 1 << 21, 1000

---The body of the kernel, or of one k:when, k:range or k:loop in it.
---@class gpux.Scope
---@field what string
---@field parent gpux.Scope?
---@field depth integer how many scopes are around it
---@field is_loop boolean
---@field is_open boolean
---@field lines (string|fun(): string?)[] a function decides at the end whether it has a line
---@field mask string? the register with the lanes that are in it, once something has asked
---@field known table<string, string> by instruction: the register that already holds its result

---@class gpux.Place
---@field file string
---@field line integer

---@class gpux.Writer
---@field scope gpux.Scope
---@field root gpux.Scope
---@field warp_size integer
---@field reads_warp_size boolean
---@field target integer the oldest compute capability that has all its instructions
---@field package instructions integer written so far
---@field max_registers integer?
---@field conditions gpux.Held[] each one made, so that unused ones can be reported
---@field carried gpux.Place? where a loop first tried to carry a value in a Lua variable
---@field module_lines string[]
---@field declarations string[]
---@field counts table<string, integer>
---@field package files string[]
---@field package file_numbers table<string, integer>
---@field package locations table<string, true> its .loc lines
local Writer = {}
Writer.__index = Writer

---@param warp_size integer
---@return gpux.Writer
function Writer.new(warp_size)
  local root = { what = "gpux.kernel", depth = 0, is_loop = false, is_open = true, lines = {}, known = {} }
  return setmetatable({
    scope = root,
    root = root,
    warp_size = warp_size,
    reads_warp_size = false,
    target = 75,
    instructions = 0,
    conditions = {},
    module_lines = {},
    declarations = {},
    counts = {},
    files = {},
    file_numbers = {},
    locations = {},
  }, Writer)
end

---@param info debuginfo
---@param line integer
---@return gpux.Place
local function place_in(info, line)
  return { file = info.source:match "^@(.*)" or info.short_src, line = line }
end

-- By function: its file, or false for the language's own and for C's. Asking Lua each time is slow.
---@type table<function, string|false>
local file_of = setmetatable({}, {
  __mode = "k",
  __index = function(known, action)
    local info = debug.getinfo(action, "S")
    local is_users = info.what ~= "C" and info.source:sub(1, #LANGUAGE) ~= LANGUAGE and info.source ~= KIT
    known[action] = is_users and place_in(info, 0).file
    return known[action]
  end,
})

---The line of the kernel's own source that is running.
---@return gpux.Place
function Writer.place()
  for level = 3, math.maxinteger do
    local frame = debug.getinfo(level, "fl")
    if not frame then
      break
    elseif frame.currentline > 0 and file_of[frame.func] then
      return { file = file_of[frame.func], line = frame.currentline }
    end
  end
  return { file = "?", line = 0 }
end

---@param prefix string
---@return string
function Writer:name(prefix)
  self.counts[prefix] = (self.counts[prefix] or 0) + 1
  return prefix .. self.counts[prefix]
end

---@param t gpux.Type
---@return string
function Writer:register(t)
  return self:name(t.held.registers)
end

---Says where the scope's next instruction comes from.
---@param scope gpux.Scope
---@param place gpux.Place
function Writer:locate(scope, place)
  if not self.file_numbers[place.file] then
    table.insert(self.files, place.file)
    self.file_numbers[place.file] = #self.files
  end
  local line = ("  .loc %d %d 0"):format(self.file_numbers[place.file], place.line)
  scope.lines[#scope.lines + 1], self.locations[line] = line, true
end

---@param scope gpux.Scope
---@param line string
function Writer:emit_in(scope, line)
  if not self.root.is_open then
    check.fail "this belongs to a kernel whose body has already returned"
  elseif self.instructions == MOST_INSTRUCTIONS then
    check.fail("a kernel can have %d instructions; a Lua loop unrolls, and k:range does not", MOST_INSTRUCTIONS)
  end
  self.instructions = self.instructions + 1
  self:locate(scope, Writer.place())
  table.insert(scope.lines, "  " .. line .. ";")
end

---@param format string
---@param ... any
function Writer:emit(format, ...)
  self:emit_in(self.scope, format:format(...))
end

---@param capability integer such as 80
function Writer:needs(capability)
  self.target = math.max(self.target, capability)
end

---@param label string
function Writer:mark(label)
  table.insert(self.scope.lines, label .. ":")
end

---Writes an instruction unless its result is at hand, and outside the loops that do not change it.
---@param t gpux.Type
---@param opcode string
---@param operands string
---@param needs table<gpux.Scope, boolean> the scopes in which its operands are made
---@return string register
---@return gpux.Scope
function Writer:compute_once(t, opcode, operands, needs)
  local key = opcode .. " " .. operands
  local around = self.scope --[[@as gpux.Scope?]]
  while around do
    if around.known[key] then
      return around.known[key], around
    end
    around = around.parent
  end
  local scope = self.scope
  while scope.is_loop and not needs[scope] do
    scope = scope.parent --[[@as gpux.Scope]]
  end
  scope.known[key] = self:register(t)
  self:emit_in(scope, ("%s %s, %s"):format(opcode, scope.known[key], operands))
  return scope.known[key], scope
end

---A line that depends on what the rest of the kernel turns out to need.
---@param decide fun(): string?
function Writer:emit_later(decide)
  self:locate(self.scope, Writer.place())
  table.insert(self.scope.lines, function()
    local line = decide()
    return line and "  " .. line .. ";"
  end)
end

---@return gpux.Type
function Writer:mask_type()
  return self.warp_size == 64 and types.u64 or types.u32
end

---The lanes that are in a scope, whether or not the machine runs them together.
---@param scope gpux.Scope
---@return string
function Writer:mask_of(scope)
  if scope.parent and not scope.mask then
    self:mask_of(scope.parent)
    scope.mask = self:register(self:mask_type())
  end
  return scope.mask or "-1"
end

---Keeps the scope's mask up to date, if anything in it asks for that.
---@param scope gpux.Scope
---@param among gpux.Scope the lanes that decide
---@param predicate string? which of them stay; all if there is none
function Writer:track_lanes(scope, among, predicate)
  self:emit_later(function()
    local bits = types.bits(self:mask_type())
    if scope.mask and predicate then
      return ("vote.sync.ballot.%s %s, %s, %s"):format(bits, scope.mask, predicate, self:mask_of(among))
    end
    return scope.mask and ("mov.%s %s, %s"):format(bits, scope.mask, self:mask_of(among))
  end)
end

---@param what string
---@param is_loop boolean
---@return gpux.Scope
function Writer:new_scope(what, is_loop)
  local depth = self.scope.depth + 1
  if depth > DEEPEST_NESTING then
    check.fail("branches and loops can nest %d deep; a Lua function that calls itself must end in Lua", DEEPEST_NESTING)
  end
  return { what = what, parent = self.scope, depth = depth, is_loop = is_loop, is_open = true, lines = {}, known = {} }
end

---Runs `body` in the new scope. Its lines follow whatever it moved out to this one.
---@param inner gpux.Scope
---@param body function
function Writer:nest(inner, body)
  local outer = self.scope
  self.scope = inner
  body()
  self.scope, inner.is_open = outer, false
  table.move(inner.lines, 1, #inner.lines, #outer.lines + 1, outer.lines)
end

---A kernel's lines, without those that say where in the script they came from.
---@alias gpux.BareText { head: string[], body: string[] }

---@param name string
---@param parameters string[]
---@param body function its last line is where the threads return
---@return string
---@return gpux.BareText
function Writer:finish(name, parameters, body)
  local info = debug.getinfo(body, "S")
  self:locate(self.root, place_in(info, math.max(info.lastlinedefined, 0)))
  table.insert(self.root.lines, "  ret;")
  self.root.is_open = false
  local head = tables.join(
    self.module_lines,
    { "", (".visible .entry %s(%s)"):format(name, table.concat(parameters, ", ")) },
    { self.max_registers and ".maxnreg " .. self.max_registers }
  )
  local lines, bare = {}, {}
  local function add(line)
    lines[#lines + 1], bare[#bare + 1] = line, not self.locations[line] and line or nil
  end
  add "{"
  if self.reads_warp_size and self.warp_size ~= 32 then
    add(('  .pragma "gpux warp_size %d";'):format(self.warp_size))
  end
  if self.target >= 90 then -- or a kernel would gain that target's overheads by using bf16
    add '  .pragma "gpux generic";'
  end
  for _, file in ipairs(types.register_files) do
    add(self.counts[file[1]] and ("  .reg .%s %s<%d>;"):format(file[2], file[1], self.counts[file[1]] + 1) or nil)
  end
  local location
  for _, line in ipairs(tables.join(self.declarations, self.root.lines, { "}" })) do
    if line ~= location then
      add(type(line) ~= "function" and line or line())
      location = self.locations[line] and line or location
    end
  end
  local start = { ".version 7.8", ".target sm_" .. self.target, ".address_size 64", "" }
  for number, file in ipairs(self.files) do
    start[#start + 1] = ('.file %d "%s"'):format(number, (file:gsub('[%c"\\]', "'")))
  end
  return table.concat(tables.join(start, head, lines, { "" }), "\n"), { head = head, body = bare }
end

return Writer
