-- How far a kernel's results may rightly differ between two runs, going by its PTX.
local tables = require "gpux.base.tables"

---@class gpux.Freedom
---@field rounds boolean? it adds floats atomically or polls memory, so sums round by their order
---@field reorders boolean? it uses what an atomic returns, so results may change places
---@field floats table<string, true> the types that it adds
---@field timed table<integer, true> the parameters, and 0 for variables, where it stores times or places

---@class gpux.Statement
---@field opcode string
---@field outputs string[]
---@field inputs string[] registers and names
---@field address string[] those of them in its first brackets

local TIME = "a time or a place"
local TIMES = { "^%%clock", "^%%globaltimer", "^%%n?smid", "^%%n?warpid", "^%%gridid" }

---@param text string?
---@return string[]
local function words_in(text)
  local words = {}
  for word in (text or ""):gmatch "[%%%a_$][%w_$]*" do
    words[#words + 1] = word
  end
  return words
end

---@param code string
---@return gpux.Statement[]
local function statements_of(code)
  local statements = {}
  for text in code:gsub("//[^\n]*", ""):gsub("%.loc%s[^\n]*", ""):gsub("%f[%w_$][%w_$]+:%s", ""):gmatch "[^;]+" do
    local opcode, operands = text:gsub("^[%s{}]*@%S+", ""):match "^[%s{}]*(%a[%w_.:]*)(.*)"
    if opcode then
      local first = operands:match "^%s*%b{}" or operands:match "^%s*[%%%a_$][^,]*" or ""
      local outputs, inputs = words_in(first), words_in(operands:sub(#first + 1))
      table.insert(
        statements,
        { opcode = opcode, outputs = outputs, inputs = inputs, address = words_in(operands:match "%b[]") }
      )
    end
  end
  return statements
end

---@param statements gpux.Statement[]
---@param origins table<string, table<any, true>> where each word's value comes from, which grows
local function spread(statements, origins)
  repeat
    local has_grown = false
    for _, statement in ipairs(statements) do
      for _, output in ipairs(statement.outputs) do
        origins[output] = origins[output] or {}
        for _, input in ipairs(statement.inputs) do
          for origin in pairs(origins[input] or {}) do
            has_grown, origins[output][origin] = has_grown or not origins[output][origin], true
          end
        end
      end
    end
  until not has_grown
end

---@param word string
---@return boolean
local function is_time(word)
  return #tables.keep(TIMES, function(pattern)
    return word:find(pattern)
  end) > 0
end

---Follows times and places through registers to the stores that they reach. One that goes through
---shared or local memory or into a call may end up anywhere.
---@param statements gpux.Statement[]
---@param parameters gpux.Parameter[]
---@param times string[]
---@return table<integer, true>
local function timed_parameters(statements, parameters, times)
  local origins, timed, all = {}, {}, { [0] = true }
  for i, parameter in ipairs(parameters) do
    origins[parameter.name], all[i] = parameter.size >= 8 and { [i] = true } or nil, true
  end
  for _, word in ipairs(times) do
    origins[word] = { [TIME] = true }
  end
  spread(statements, origins)
  local function origins_of(words)
    local found = {}
    for _, word in ipairs(words) do
      found = origins[word] and tables.merge(found, origins[word]) or found
    end
    return found
  end
  for _, statement in ipairs(statements) do
    local opcode = statement.opcode
    if
      (opcode:find "^st%." or opcode:find "^red%." or opcode:find "^atom%.") and origins_of(statement.inputs)[TIME]
    then
      local targets = origins_of(statement.address)
      targets[TIME] = nil
      timed = tables.merge(timed, next(targets) and targets or opcode:find "%.global" and { [0] = true } or all)
    end
  end
  return timed
end

---@param code string the kernel's body, and the functions that it may call
---@param parameters gpux.Parameter[]
---@return gpux.Freedom
return function(code, parameters)
  local statements, freedom, is_read = statements_of(code), { floats = {} }, {}
  for _, statement in ipairs(statements) do
    for _, word in ipairs(statement.inputs) do
      is_read[word] = true
    end
  end
  for _, statement in ipairs(statements) do
    local name, float = statement.opcode:match "^%a+", statement.opcode:match "%.(b?f%d+)"
    if float and (name == "atom" or name == "red" or name == "add" or name == "fma") then
      freedom.floats[float], freedom.rounds = true, freedom.rounds or name == "atom" or name == "red"
    end
    -- A scan that looks back at other blocks adds up whatever they have got to.
    local order = name == "ld" and not statement.opcode:find "%.shared" and statement.opcode:match "^ld%.(%a+)"
    freedom.rounds = freedom.rounds or order == "volatile" or order == "relaxed" or order == "acquire"
    freedom.reorders = freedom.reorders or name == "atom" and is_read[statement.outputs[1]]
  end
  local times = tables.keep(tables.sorted_keys(is_read), is_time)
  freedom.timed = #times > 0 and timed_parameters(statements, parameters, times) or {}
  return freedom
end
