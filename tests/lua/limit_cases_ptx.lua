-- The cases of limit_cases.lua for PTX and traces.
local helpers = require "helpers"
local traces = require "traces"

---The line `count` times, with the number of those before it in place of each #.
local function numbered(count, line)
  local lines = {}
  for i = 1, count do
    lines[i] = line:gsub("#", i - 1)
  end
  return table.concat(lines)
end

---`make` gives a module with a kernel `k`, from one more than the limit.
local function module(make)
  return function(limit)
    helpers.write("past.ptx", make(limit + 1))
    helpers.write("past.lua", 'require("gpux").ptx("past.ptx"):kernel "k"')
    return "past.lua"
  end
end

---`make` is such a function for the kernel's body, or the body itself with PAST in it.
local function kernel(make, before)
  return module(function(past)
    local body = type(make) == "string" and make:gsub("PAST", past) or make(past)
    local head = (before or ""):gsub("PAST", past)
    return ("%s .entry k() { .reg .b64 d; .reg .pred p; %s }"):format(head, body)
  end)
end

---A body with the piece past the limit in number.
local function repeated(before, piece, after)
  return kernel(function(past)
    return before .. piece:rep(past) .. (after or "")
  end)
end

local function script(text)
  return function(limit)
    helpers.write("past.lua", 'local gpux = require "gpux"; ' .. text:gsub("PAST", limit + 1))
    return "past.lua"
  end
end

---A trace of one EXIT, with the first `old` replaced by what `make` gives.
local function trace(old, make)
  return function(limit)
    local text = traces.text { { "EXIT" } }
    local from, to = text:find(old, 1, true)
    local new = type(make) == "string" and make:gsub("PAST", limit + 1) or make(limit + 1)
    helpers.write("past.traceg", text:sub(1, from - 1) .. new .. text:sub(to + 1))
    return "run v100 past.traceg"
  end
end

local function distinct(line)
  return trace("insts = 1\n", function(past)
    return ("insts = %d\n%s"):format(past + 1, numbered(past, line))
  end)
end

-- Values that are read and never written are live from the start.
local function live_values(count, before)
  return ('.pragma "gpux as_written"; .reg .b64 a<99999>, b<99999>; %s %s'):format(
    before,
    numbered(count, "mad.lo.u64 d, a#, b#, d;")
  )
end

local DIVISION = "div.u64 d, d, d;" -- of 64 instructions

return {
  { "a module's text", script 'gpux.ptx "/dev/zero"', "at most #", is_slow = true },
  { "a module's tokens", repeated("", ";"), "at most # tokens", is_slow = true },
  { "a name or a number", repeated(".reg .b32 ", "x", ";"), "at most # characters" },
  { "a string", repeated('.pragma "', "x", '";'), "at most # characters" },
  {
    "names that a module declares",
    kernel(function(past)
      return numbered(past, "L#:")
    end),
    "at most # names",
    is_slow = true,
  },
  { "nesting of braces", repeated("", "{"), "deeper than #" },
  { "nesting of an expression", repeated("mov.u64 d, ", "-", "1;"), "deeper than #" },
  { "`N` in `.reg .b32 %r<N>`", kernel ".reg .b32 %r<PAST>;", "the limit is #" },
  { "`N` for other variables", kernel ".shared .b32 s<PAST>;", "the limit is #" },
  { "a name before `<N>`", repeated(".reg .b32 ", "x", "<2>;"), "at most # characters" },
  { "a variable", kernel ".global .b8 g[PAST];", "the limit is #" },
  { "a kernel's `.const` variables", kernel("ld.u8 d, [c];", ".const .b8 c[PAST];"), "past #" },
  { "a thread's local memory", kernel ".local .b8 own[PAST]; ld.u8 d, [own];", "past #" },
  { "a block's static shared memory", kernel ".shared .b8 s[PAST]; ld.u8 d, [s];", "past #" },
  { "a kernel's parameters", kernel("", ".entry other(.param .b8 x[PAST]) {}"), "at most # bytes" },
  {
    "a function's parameter or result",
    kernel(".param .b8 x[PAST]; call (x), f;", ".func (.param .b8 x[PAST]) f() {}"),
    "over #",
  },
  {
    "a function's parameters together",
    module(function(past)
      local count = past // 16384
      return (".func f(%s .param .b8 last) {} .entry k() { .param .b8 x[16384]; call f, (%s 1); }"):format(
        numbered(count, ".param .b8 p#[16384],"),
        ("x,"):rep(count)
      )
    end),
    "over #",
  },
  {
    "a chain of calls",
    module(function(past)
      return numbered(past - 1, "call f#; } .func f#() {"):gsub("^", ".entry k() {") .. "}"
    end),
    "over # functions",
  },
  {
    "a kernel's instructions",
    kernel(function(past)
      return DIVISION:rep(past // 64)
    end),
    "limit of # instructions",
    is_slow = true,
  },
  {
    "values live at once",
    kernel(function(past)
      return live_values(past // 4, "")
    end),
    "over # values",
    is_slow = true,
  },
  {
    "steps to compile a kernel",
    kernel(function()
      return live_values(10000, DIVISION:rep(1000))
    end),
    "limit of # steps",
    is_slow = true,
  },

  {
    "a list of kernels",
    function(limit)
      helpers.write("past.g", ("\n"):rep(limit + 1))
      return "run v100 past.g"
    end,
    "at most #",
    is_slow = true,
    status = 2,
  },
  {
    "a trace's line",
    trace("#BEGIN_TB", function(past)
      return ("#"):rep(2 * past)
    end),
    "longer than # bytes",
  },
  {
    "text that is no instruction",
    trace("#BEGIN_TB", function(past)
      return ("#"):rep(1023):rep(past // 1000, "\n")
    end),
    "at most #",
  },
  { "distinct instructions", distinct "#0 1 0 NOP 0 0\n", "more than # distinct", is_slow = true },
  { "distinct instructions at one PC", distinct "0 1 0 NOP.# 0 0\n", "more than # distinct" },
  { "threads of a traced block", trace("(32,1,1)", "(PAST,1,1)"), "at most # threads" },
  { "a trace's `nregs`", trace("nregs = 32", "nregs = PAST"), "at most #" },
  { "a trace's `shmem`", trace("shmem = 0", "shmem = PAST"), "at most #" },
}
