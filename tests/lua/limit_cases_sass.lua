-- The cases of limit_cases.lua for listings of machine code.
local helpers = require "helpers"

local SCRIPT = [[
local PAST, files = %d, require "gpux.base.files"
local listing = files.read(files.home .. "/tests/cuda/typed.sass")
local function after(text) return listing .. "\n" .. text end
require("gpux.cuda.ptx").of_listing("past.sass", (%s)):kernel "unmangled"]]

---The expression gives the text, from a sound `listing` and PAST for one more than the limit.
local function listing(expression)
  return function(limit)
    helpers.write("past.lua", SCRIPT:format(limit + 1, expression))
    return "past.lua"
  end
end

---A later attribute replaces an earlier one.
local function attribute(section, name, words)
  local text = ("\n// nvinfo : EIATTR_%s\n.short 4, 8\n.word %s\n"):format(name, words)
  return listing(
    ('listing:gsub(%q, "%%1" .. (%q):gsub("PAST", PAST) .. "%%2")'):format(
      ("(%%.section%%s+%s,.-)(\n//%%-%%-%%-%%-%%-%%-)"):format(section),
      text
    )
  )
end

return {
  { "a listing", listing '(" "):rep(PAST)', "limit of #", is_slow = true },
  {
    "its sections, symbols, attributes and addresses in data",
    listing 'after ".section .nv.constant2.k\\n.byte " .. ("a,"):rep(PAST)',
    "at most # sections",
  },
  { "a symbol", listing 'after ".type " .. ("x"):rep(PAST)', "at most # characters" },
  { "a source's path", listing [[after '//## File "' .. ("x"):rep(PAST) .. '", line 1']], "at most # characters" },
  {
    "initial values",
    listing 'after(".section .nv.global.init\\n.zero %d\\n.byte 1"):format(PAST - 1)',
    "limit of #",
  },
  { "a thread's registers", attribute(".nv.info", "REGCOUNT", "index@(unmangled), PAST"), "from 1 to #" },
  { "parameters", attribute(".nv.info.unmangled", "PARAM_CBANK", "0\n.short 0, PAST"), "more than # bytes" },
  { "static shared memory", listing 'after ".section .nv.shared.unmangled\\n.zero " .. PAST', "# or more" },
  {
    "a constant bank",
    listing 'after(".section .nv.constant3\\n.zero " .. PAST):gsub("c%[0x0%]", "c[0x3]")',
    "more than #",
  },
}
