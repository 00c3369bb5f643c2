-- The registers and expressions of one random kernel or function. See random_ptx.lua.
local forms = require "random_ptx_forms"

local Routine = {}
Routine.__index = Routine

-- How far a value or a condition may vary: not within a block, not within a warp of 32, or by thread.
Routine.BLOCK, Routine.WARP, Routine.THREAD = 0, 1, 2

local BITS = { h = 16, x = 16, r = 32, n = 32, o = 32, z = 32, f = 32, y = 32, b = 32, d = 64, g = 64, p = 1 }

-- The input has 256 bytes for each of these, of values that suit the type.
local INPUT_TYPES, INPUT_BYTES = "hrdfgxyb", 256

local function pick(random, list)
  return list[random(#list) + 1]
end

-- Mostly near 1, and often with few bits, so that results tie.
local function float_bits(random, exponent_bits, fraction_bits)
  local bias = (1 << exponent_bits - 1) - 1
  local exponent = random(6) == 0 and pick(random, { 0, 0, 1, 2 * bias, 2 * bias + 1 }) or bias - 4 + random(14)
  local fraction = (random(1 << 30) << 30 | random(1 << 30)) % (1 << fraction_bits)
  fraction = pick(random, { 0, fraction, fraction, fraction >> fraction_bits - 3 << fraction_bits - 3 })
  return (random(2) << exponent_bits | exponent) << fraction_bits | fraction
end

local FORMATS = { f = { 8, 23 }, g = { 11, 52 }, x = { 5, 10 }, y = { 5, 10 }, b = { 8, 7 } }

local function literal(random, type)
  local bits, format = BITS[type], FORMATS[type]
  if format then
    local upper = (type == "y" or type == "b") and float_bits(random, table.unpack(format)) << 16 or 0
    return upper | float_bits(random, table.unpack(format))
  end
  local any, edge = random(1 << 30) << 34 ~ random(1 << 30) << 16 ~ random(1 << 30), 1 << 8 * random(bits // 8) + 7
  return pick(random, { any, any, any >> random(64), random(9) - 3, edge - random(2), 1 << random(bits) })
    & -1 >> 64 - bits
end

function Routine.input(random)
  local bytes = {}
  for type in INPUT_TYPES:gmatch "." do
    for _ = 1, INPUT_BYTES * 8 // BITS[type] do
      bytes[#bytes + 1] = string.pack("<I" .. BITS[type] // 8, literal(random, type))
    end
  end
  return table.concat(bytes)
end

local FORMS = {}
for type, text in pairs(forms) do
  FORMS[type] = {}
  for target, form in text:gmatch "(%d*) ?([^\n]+)" do
    table.insert(FORMS[type], { target = tonumber(target) or 0, text = form })
  end
end

---`spec` has `random`, `target`, the `types` that it favours, and the count of `variables` of each.
function Routine.new(spec)
  spec.lines, spec.count, spec.used = {}, 0, {}
  return setmetatable(spec, Routine)
end

function Routine:pick(list)
  return pick(self.random, list)
end

function Routine:one_in(n)
  return self.random(n) == 0
end

function Routine:emit(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

function Routine:register(type)
  self.count = self.count + 1
  return ("%%%s%d"):format(({ [1] = "p", [16] = "h", [32] = "r", [64] = "d" })[BITS[type]], self.count)
end

function Routine:label()
  self.count = self.count + 1
  return "L" .. self.count
end

function Routine:choose(text)
  local chosen = text:gsub("<(.-)>", function(choices)
    local list = {}
    for choice in (choices .. "|"):gmatch "(.-)|" do
      list[#list + 1] = choice
    end
    return self:pick(list)
  end)
  return (chosen:gsub("#(%d+)", function(most)
    return self.random(most + 1)
  end))
end

---Emits a form with operands that vary no more than `level`, and gives its result.
function Routine:apply(form, type, scope, level, depth)
  local result = self:register(type)
  self:emit("%s", (self:choose(form):gsub("%$([%l=])", function(wanted)
    return wanted == "=" and result or self:value(wanted, scope, level, depth)
  end)))
  return result
end

---`initialise` later gives it its first value.
function Routine:variable(type, level)
  local key = type .. level .. self.random(level == Routine.THREAD and self.variables or 2)
  if not self.used[key] then
    self.used[key] = { name = self:register(type), type = type, level = level }
    table.insert(self.used, self.used[key])
  end
  return self.used[key].name
end

local function load_input(self, type, index)
  local size, result = BITS[type] // 8, self:register(type)
  local place = self:choose "<global T, %%input|global.nc T, %%input|const T, table>"
  local space, base = place:match "(%S+) T, (.*)"
  self:emit("and.b32 t, %s, %d; mov.u64 T, " .. base .. "; mad.wide.u32 T, t, %d, T;", index, 256 // size - 1, size)
  self:emit("ld.%s.b%d %s, [T+%d];", space, 8 * size, result, (INPUT_TYPES:find(type) - 1) * INPUT_BYTES)
  return result
end

local IDENTITIES = { [0] = "%ctaid.x", "%warp", "%thread" }

function Routine:initialise(variable)
  self:emit(
    "mov.u32 u, %s; mad.lo.u32 u, u, %d, %d;",
    IDENTITIES[variable.level],
    2 * self.random(8) + 1,
    self.random(64)
  )
  if variable.type == "p" then
    self:emit("and.b32 u, u, %d; setp.ne.u32 %s, u, 0;", 1 << self.random(3), variable.name)
  else
    self:emit("mov.b%d %s, %s;", BITS[variable.type], variable.name, load_input(self, variable.type, "u"))
  end
end

local SPECIALS = {
  [0] = "<%ctaid.x|%ntid.x|%nctaid.x>",
  "%warp",
  "<%tid.x|%laneid|%lanemask_lt|%lanemask_ge>",
}

local function leaf(self, type, scope, level)
  level = self:one_in(4) and self.random(level + 1) or level
  local kind, counter = self.random(10), scope.counters[level]
  if type == "p" or kind < 5 then
    return self:variable(type, level)
  elseif kind < 7 then
    return self:apply(("mov.b%d $=, 0x%x;"):format(BITS[type], literal(self.random, type)), type)
  elseif kind == 7 then
    return load_input(self, type, counter or self:variable("r", level))
  elseif type == "r" and kind == 8 then
    return counter or self:apply("mov.b32 $=, " .. SPECIALS[level] .. ";", type)
  end
  return self:apply(("ld.param.b%d $=, [argument%d];"):format(BITS[type], BITS[type]), type)
end

---A register with a value that varies no more than `level`.
function Routine:value(type, scope, level, depth)
  if depth <= 0 and not type:find "[noz]" and (type ~= "p" or depth < 0) then
    return leaf(self, type, scope, level)
  end
  local form
  repeat
    form = self:pick(FORMS[type])
  until form.target <= self.target and (self:one_in(8) or not form.text:find("%$[^=nozpr" .. type .. self.types .. "]"))
  return self:apply(form.text, type, scope, level, depth - 1 - self.random(2))
end

-- The manual leaves a NaN's bits open, so they are never looked at.
local PAIR = "mov.b32 t, @; and.b32 u, t, 0x7fff; setp.gt.u32 q, u, INF; selp.b32 u, 0xffff, 0, q; or.b32 t, t, u;"
  .. " and.b32 u, t, 0x7fffffff; setp.gt.u32 q, u, INFffff; selp.b32 u, 0xffff0000, 0, q; or.b32 $=, t, u;"
local FOLD = " mov.b64 {t, u}, T; mad.lo.u32 $=, u, 40503, t;"
local WORDS = {
  h = "cvt.u32.u16 $=, @;",
  r = "mov.b32 $=, @;",
  d = "mov.b64 T, @;" .. FOLD,
  p = "selp.b32 $=, 1, 0, @;",
  f = "testp.notanumber.f32 q, @; selp.b32 $=, -1, @, q;",
  g = "testp.notanumber.f64 q, @; selp.b64 T, -1, @, q;" .. FOLD,
  x = "setp.nan.f16 q, @, @; selp.b16 s, -1, @, q; cvt.u32.u16 $=, s;",
  y = PAIR:gsub("INF", "0x7c00"),
  b = PAIR:gsub("INF", "0x7f80"),
}

---A word that tells a register's value.
function Routine:word_of(type, name)
  return self:apply(WORDS[type]:gsub("@", "%" .. name), "r")
end

function Routine:assign(type, name, value, guard)
  self:emit("%smov.%s %s, %s;", guard or "", type == "p" and "pred" or "b" .. BITS[type], name, value)
end

return Routine
