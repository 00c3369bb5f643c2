-- Slices drawn as rows of text, a character for each cycle, with a legend.
local core = require "gpux.core"
local format = require "gpux.base.format"
local source = require "gpux.observe.source"
local tables = require "gpux.base.tables"
local tracks = require "gpux.observe.tracks"

local PANEL = 90 -- cycles side by side
local INSTRUCTION_MARKS, NO_MARK_LEFT = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "#"

---The commonest stalls are drawn as lines; any other gets the first free letter of its name.
---@return { name: string, help: string, mark: string }[]
local function stall_marks()
  local drawn = { not_selected = ".", wait = "-", short_scoreboard = "~", long_scoreboard = "=" }
  local stalls, taken = {}, "_"
  for _, counter in ipairs(core.counters()) do
    local name = counter.name:match "^states%.(.*)"
    if name and name ~= "selected" then
      local mark = drawn[name] or (name .. "abcdefghijklmnopqrstuvwxyz"):match("[^" .. taken .. "]")
      taken = taken .. (drawn[name] and "" or mark)
      stalls[#stalls + 1] = { name = name, help = counter.help, mark = mark }
    end
  end
  return stalls
end

---@class gpux.Diagram: gpux.Slice
---@field rows { label: string, marks: table<integer, string> }[] marks by cycle
---@field instructions string[][] the legend: mark, opcode, place and source
---@field mark_by_key table<string, string>
---@field stalls table<string, boolean> those that it shows
local Diagram = { PANEL = PANEL }
Diagram.__index = Diagram

---@param from integer
---@param to integer
---@return gpux.Diagram
function Diagram.new(from, to)
  return setmetatable({ from = from, to = to, rows = {}, instructions = {}, mark_by_key = {}, stalls = {} }, Diagram)
end

---@param label string
---@param slices gpux.Slice[]
---@param mark_of fun(slice: gpux.Slice): string
function Diagram:add_row(label, slices, mark_of)
  local marks = {}
  for _, slice in ipairs(slices) do
    for cycle = slice.from, math.min(slice.to, self.to) - 1 do
      marks[cycle] = mark_of(slice)
    end
  end
  table.insert(self.rows, { label = label, marks = marks })
end

---Instructions with one opcode on one line share a mark, which keeps an unrolled loop legible.
---@param instruction gpux.Instruction
---@return string
function Diagram:mark(instruction)
  local key, count = instruction.opcode .. " " .. source.label(instruction), #self.instructions
  if not self.mark_by_key[key] and count < #INSTRUCTION_MARKS then
    local mark, text = INSTRUCTION_MARKS:sub(count + 1, count + 1), (instruction.text or ""):match "^ *(.*)"
    text = utf8.len(text) > 70 and text:sub(1, utf8.offset(text, 68) - 1) .. "..." or text
    self.mark_by_key[key] = mark
    self.instructions[count + 1] = { mark, instruction.opcode, source.label(instruction), text }
  elseif not self.mark_by_key[key] then
    self.instructions[#INSTRUCTION_MARKS + 1] = { NO_MARK_LEFT, "any other" }
  end
  return self.mark_by_key[key] or NO_MARK_LEFT
end

---@param warps gpux.Slice[] of the partition, oldest first
---@param shown integer
function Diagram:add_warps(warps, shown)
  local issues, stall_mark = {}, {}
  for _, stall in ipairs(stall_marks()) do
    stall_mark[stall.name] = stall.mark
  end
  for i, warp in ipairs(warps) do
    for _, s in ipairs(warp.states) do
      if s.state == "selected" and s.from < self.to then
        issues[#issues + 1] = tables.merge(s, { mark = i <= shown and tostring(i - 1) or "+" })
      end
    end
    if i <= shown then
      self:add_row(("%d: block %d warp %d"):format(i - 1, warp.block, warp.warp), warp.states, function(s)
        self.stalls[s.state] = true
        return stall_mark[s.state] or self:mark(s.instruction)
      end)
    end
  end
  for _, track in ipairs(tracks(tables.sorted(issues, "from"))) do
    self:add_row("scheduler's choice", track, function(issue)
      return issue.mark
    end)
  end
end

---@param units gpux.Slice[]
function Diagram:add_units(units)
  for _, slices in ipairs(tables.group(units, "unit")) do
    for _, track in ipairs(tracks(slices)) do
      self:add_row(track[1].unit .. " pipe", track, function(slice)
        return self:mark(slice.instruction)
      end)
    end
  end
end

---@param from integer
---@return string[][]
function Diagram:panel(from)
  local to, ruler = math.min(from + PANEL, self.to), ""
  for cycle = from + -from % 10, to - 1, 10 do
    ruler = #ruler <= cycle - from and ruler .. (" "):rep(cycle - from - #ruler) .. "|" .. cycle or ruler
  end
  local rows = { { "" }, { "  cycle", ruler } }
  for _, row in ipairs(self.rows) do
    local marks = {}
    for cycle = from, to - 1 do
      marks[#marks + 1] = row.marks[cycle] or " "
    end
    rows[#rows + 1] = { "  " .. row.label, table.concat(marks) }
  end
  return rows
end

---@param hidden integer warps without a row
---@return string[]
function Diagram:lines(hidden)
  local rows, stalls = {}, {}
  for from = self.from, self.to - 1, PANEL do
    rows = tables.join(rows, self:panel(from))
  end
  for _, stall in ipairs(stall_marks()) do
    stalls[#stalls + 1] = self.stalls[stall.name] and { stall.mark, stall.name, stall.help } or nil
  end
  local others = ("the scheduler chose one of %d other warps"):format(hidden)
  stalls[#stalls + 1] = hidden > 0 and { "+", "", others } or nil
  local legend = tables.join(format.columns(self.instructions), format.columns(stalls))
  return tables.join(
    format.columns(rows),
    { "", "  A capital is an instruction: in a warp's row as it issues, in a pipe's while it holds the pipe." },
    tables.map(legend, function(line)
      return "  " .. line
    end)
  )
end

return Diagram
