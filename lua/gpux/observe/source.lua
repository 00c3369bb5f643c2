-- A kernel's instructions, with the lines of source that they came from.
local core = require "gpux.core"
local decode = require("gpux.base.text").decode
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"

local source = {}

---@class gpux.SourceLine
---@field file string
---@field line integer
---@field text string? absent when the file cannot be read

---@class gpux.Instruction: gpux.SourceLine
---@field opcode string
---@field sass string? the text of machine code, which is also its `text` if it came from no known line
---@field address integer? of the same
---@field inlined_at gpux.SourceLine? the call in the kernel's own body

---@param path string
---@return string
function source.base_name(path)
  return path:match "[^/\\]*$"
end

---@param place table
---@return boolean # whether it is machine code that came from no known line
function source.is_bare(place)
  return place.sass ~= nil and place.sass == place.text
end

---@param address integer
---@return string # as nvdisasm shows it
function source.address(address)
  return ("%04x"):format(address)
end

---@param place table a gpux.SourceLine or a gpux.Instruction
---@return string such as "saxpy.lua:4"
function source.label(place)
  if source.is_bare(place) then
    return source.address(place.address)
  end
  return ("%s:%d"):format(source.base_name(place.file), place.line)
end

---PTX often comes from another machine, so the file is also looked for beside it.
---@param path string
---@param ptx_file string
---@return string # empty if there is no such text
local function read(path, ptx_file)
  local bytes = files.peek(files.find(path) or path)
    or files.peek((ptx_file:match "^.*/" or "") .. source.base_name(path))
  local is_text, text = pcall(decode, bytes or "", path)
  return is_text and text or ""
end

---@param text string
---@return string[]
local function lines_of(text)
  local lines = {}
  for line in text:gsub("[^\n]$", "%0\n"):gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
  end
  return lines
end

-- In bytes. A generated file may be all one line.
local LONGEST_LINE = 2000

---Fit for a terminal and for JSON.
---@param line string
---@return string
local function printable(line)
  line = #line > LONGEST_LINE and line:sub(1, utf8.offset(line, 0, LONGEST_LINE) - 1) .. "..." or line
  line = utf8.len(line) and line or line:gsub("[\128-\255]", "?")
  return line:gsub("\t", "  "):gsub("%c", " "):match "^.*[^ ]" or ""
end

---@param variant gpux.Variant
---@return gpux.Instruction[]
function source.instructions(variant)
  local code, ptx_file = core.code(variant.handle)
  local by_file = {}
  ---@param file string
  ---@param line integer
  ---@return gpux.SourceLine
  local function place(file, line)
    local held = file == ptx_file and variant.text or variant.sources and variant.sources[source.base_name(file)]
    by_file[file] = by_file[file] or lines_of(held or read(file, ptx_file))
    return { file = file, line = line, text = by_file[file][line] and printable(by_file[file][line]) }
  end
  return tables.map(code, function(instruction)
    local sass = instruction.sass and printable(instruction.sass)
    local bare = sass and instruction.file == ptx_file and { file = ptx_file, line = instruction.line, text = sass }
    return tables.merge(bare or place(instruction.file, instruction.line), {
      opcode = instruction.opcode,
      sass = sass,
      address = instruction.address,
      inlined_at = instruction.call_file and place(instruction.call_file, instruction.call_line),
    })
  end)
end

return source
