-- A profile as a table for each kernel, with the source beside its figures.
local format = require "gpux.base.format"
local result = require "gpux.result"
local source = require "gpux.observe.source"
local tables = require "gpux.base.tables"

local WIDTH, NARROWEST_SOURCE = 120, 32

-- A line with this share of its kernel's warp cycles shows each stall that has this share of its own.
local NOTABLE = 0.1

local HEADER = { "line", "executed", "lanes", "cycles", "stalls", "sectors", "/req", "conflicts" }
local RIGHT = { true, true, true, true, false, true, true, true }
local STALLS = 5

local LEGEND = {
  "",
  "executed: warp instructions. lanes: active in each, on average. cycles: share of the kernel's warp cycles.",
  "stalls: shares of the line's cycles. A stall is on the line that waits, not on the one that it waits for.",
  "sectors: of global memory, in all and per request. conflicts: extra wavefronts in the shared banks.",
}

---@param line gpux.ProfileLine
---@param is_notable boolean
---@return string[] the largest first
local function stalls(line, is_notable)
  local shown = {}
  for i, name in ipairs(tables.without(result.largest_states(line.states), { "selected" })) do
    local share = line.states[name] / line.warp_cycles
    if i == 1 or (is_notable and share >= NOTABLE) then
      shown[i] = ("%3.0f%% %s"):format(100 * share, name)
    end
  end
  return shown
end

---@class gpux.ProfileRow
---@field cells string[] as in HEADER
---@field stalls string[]
---@field text string

---@param label string
---@param text string
---@param line gpux.ProfileLine
---@param kernel_cycles integer
---@return gpux.ProfileRow
local function row_of(label, text, line, kernel_cycles)
  if line.warp_instructions == 0 then
    return { cells = { label, "0" }, stalls = {}, text = text }
  end
  local share, l1 = line.warp_cycles / kernel_cycles, line.l1
  local cells = {
    label,
    format.number(line.warp_instructions),
    ("%.1f"):format(line.thread_instructions / line.warp_instructions),
    format.percent(share),
    "",
    l1.requests > 0 and format.number(l1.sectors) or "",
    l1.requests > 0 and ("%.1f"):format(l1.sectors / l1.requests) or "",
    line.shared.requests > 0 and format.number(line.shared.conflicts) or "",
  }
  return { cells = cells, stalls = stalls(line, share >= NOTABLE), text = text }
end

---@param indent string
---@return string
local function half(indent)
  return indent:sub(#indent // 2 + 1)
end

---Each instruction by its address, and above it its source line wherever that changes.
---@param lines gpux.ProfileLine[] of one kernel
---@return gpux.ProfileRow[]
local function rows_by_address(lines)
  local rows, cycles, previous = {}, tables.sum(lines, "warp_cycles"), nil
  for _, line in ipairs(lines) do
    local label = not source.is_bare(line) and source.label(line) or nil
    if line.warp_instructions > 0 or line.sass ~= "NOP" then -- those pad the code
      local heading = label and label ~= previous and ("%s  %s"):format(label, (line.text or ""):match "^ *(.*)")
      rows[#rows + 1] = heading and { cells = {}, stalls = {}, text = "// " .. heading } or nil
      rows[#rows + 1] = row_of(source.address(line.address or 0), line.sass or "", line, cycles)
      previous = label
    end
  end
  return rows
end

---@param lines gpux.ProfileLine[] of one kernel
---@return gpux.ProfileRow[]
---@return string[] notes on the files that they name
local function rows_of(lines)
  if #tables.keep(lines, "sass") == #lines then
    return rows_by_address(lines), {}
  end
  local cycles, indent, first_file = 0, math.maxinteger, (lines[1].inlined_at or lines[1]).file
  for _, line in ipairs(lines) do
    cycles = cycles + line.warp_cycles
    indent = math.min(indent, ((line.inlined_at or line).text or ""):find "%S" or indent)
  end
  local rows, notes, previous = {}, {}, nil
  for _, line in ipairs(lines) do
    local outer = line.inlined_at or line
    local label = outer.file == first_file and not source.is_bare(outer) and tostring(outer.line) or source.label(outer)
    local text = (outer.text or ""):sub(indent):gsub("^ +", half)
    local note = ("  %s has no such lines, or cannot be read"):format(format.printable(outer.file))
    notes[#notes + 1] = not outer.text and not tables.find(notes, note) and note or nil
    if line.inlined_at then
      rows[#rows + 1] = label ~= previous and { cells = { label }, stalls = {}, text = text } or nil
      text = ("%s> %s  %s"):format(text:match "^ *", source.label(line), (line.text or ""):match "^ *(.*)")
    end
    rows[#rows + 1] = row_of(line.inlined_at and "" or label, text, line, cycles)
    previous = label
  end
  return rows, notes
end

---Breaks at spaces where it can, and indents what follows the first piece.
---@param text string
---@param width integer
---@return string[]
local function wrapped(text, width)
  local pieces, indent = {}, (" "):rep(math.min(#text:match "^ *" + 2, width // 2))
  while (utf8.len(text) or 0) > width do
    local head = text:sub(1, utf8.offset(text, width + 1) - 1)
    head = head:match("^(" .. ("."):rep(#indent + 1) .. ".*) ") or head
    pieces[#pieces + 1], text = head, indent .. text:sub(#head + 1):match "^ *(.*)"
  end
  pieces[#pieces + 1] = text
  return pieces
end

---Leaves out the columns that are empty, and gives the source the width that remains.
---@param rows gpux.ProfileRow[]
---@return string[]
local function laid_out(rows)
  local columns, right, width = {}, {}, WIDTH - 2
  for column, name in ipairs(HEADER) do
    local widest = 0
    for _, row in ipairs(rows) do
      for _, cell in ipairs(column == STALLS and row.stalls or { row.cells[column] }) do
        widest = math.max(widest, #cell)
      end
    end
    if widest > 0 then
      columns[#columns + 1], right[#right + 1] = column, RIGHT[column]
      width = width - math.max(widest, #name) - 2
    end
  end
  local grid = {}
  for _, row in ipairs(tables.join({ { cells = HEADER, stalls = { HEADER[STALLS] }, text = "source" } }, rows)) do
    local texts = wrapped(row.text, math.max(width, NARROWEST_SOURCE))
    for i = 1, math.max(#texts, #row.stalls) do
      local cells = tables.map(columns, function(column)
        return column == STALLS and row.stalls[i] or i == 1 and row.cells[column] or ""
      end)
      grid[#grid + 1] = tables.join(cells, { texts[i] })
    end
  end
  return tables.map(format.columns(grid, right), function(line)
    return "  " .. line
  end)
end

---@param profile gpux.ProfileLine[]
---@return string[]
return function(profile)
  local text = {}
  for _, lines in ipairs(tables.group(profile, "kernel")) do
    local rows, notes = rows_of(lines)
    local title = ("Profile of %s (%s)"):format(
      lines[1].kernel,
      source.base_name((lines[1].inlined_at or lines[1]).file)
    )
    text = tables.join(text, { "", format.printable(title) }, laid_out(rows), notes)
  end
  return tables.join(text, LEGEND)
end
