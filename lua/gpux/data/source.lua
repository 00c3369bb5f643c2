-- Opens a user's data file, and says plainly when it is packed or not what it should be.
local check = require "gpux.base.check"
local core = require "gpux.core"
local data_file = require "gpux.data.file"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local lfs = require "lfs"
local tables = require "gpux.base.tables"

local source = {}

local LARGEST_TEXT = 4 << 30

-- So many bytes show most binary files for what they are, before they take any memory.
source.FIRST_LOOK = 4096

local PACKERS = {
  { "^\x1F\x8B\x08", "gunzip, or tar xf for a .tar.gz" },
  { "^\xFD7zXZ", "unxz" },
  { "^BZh%d1AY", "bunzip2" },
  { "^\x28\xB5\x2F\xFD", "unzstd" },
  { "^PK\3\4", "unzip" },
}

local FORMATS = {
  { "^\x93NUMPY", "a .npy file" },
  { "^\x89HDF\r\n", "an HDF5 file" },
  { "^\x80[\4\5]\x95....\0\0\0\0", "a Python pickle" },
  { "^MATLAB %d%.%d MAT%-file", "a MATLAB file" },
  { "^" .. ("."):rep(257) .. "ustar", "a tar archive (unpack it with tar xf)" },
}

---What a file is, if it is of a well-known binary format.
---@param start string its first bytes
---@return string?
function source.format_of(start)
  for _, known in ipairs(FORMATS) do
    if start:find(known[1]) then
      return known[2]
    end
  end
  return nil
end

---@param what string
---@param given any
function source.check_path(what, given)
  if type(given) ~= "string" and not data_file.path_of(given) then
    check.wrong(what, given, "a file's path")
  end
end

---@param given string|gpux.File
---@param is_text? boolean
---@return file* file at its start
---@return string path
---@return integer bytes
function source.open(given, is_text)
  local named = data_file.path_of(given) or given --[[@as string]]
  local mode = type(named) == "string" and lfs.attributes(named, "mode") or "file"
  if mode ~= "file" then -- opening a pipe would wait for its writer
    check.fail("%s is a %s, and data must be in a plain file", named, mode)
  end
  -- Before it is opened, which hashes all of it for the manifest.
  local size = is_text and lfs.attributes(files.find(named) or named, "size") or 0
  if size > LARGEST_TEXT then
    check.fail("%s has %d bytes, and the limit for a text file is %d GiB", named, size, LARGEST_TEXT >> 30)
  end
  local path = data_file.new(given).path
  local file = assert(io.open(path, "rb"))
  local start, bytes = file:read(8) or "", file:seek "end"
  file:seek "set"
  for _, packer in ipairs(PACKERS) do
    if start:find(packer[1]) then
      file:close()
      check.fail("%s is packed; unpack it first with %s", path, packer[2])
    end
  end
  return file, path, bytes
end

---@param given string|gpux.File
---@return string text with plain line ends and no byte-order mark
---@return string path
function source.text(given)
  local file <close>, path, bytes = source.open(given, true)
  local function read(size)
    file:seek "set"
    local text = file:read(size) or ""
    if text:find("\0", 1, true) then
      local known = source.format_of(text)
      check.fail(known and "%s is %s, not text" or "%s is binary or UTF-16; save it as UTF-8 text", path, known)
    end
    return text
  end
  read(source.FIRST_LOOK)
  local text = read(bytes)
  text = text:find "^\u{FEFF}" and text:sub(4) or text
  return text:find("\r", 1, true) and text:gsub("\r\n?", "\n") or text, path
end

---@class gpux.Lines
---@field path string
---@field text string
---@field number integer of the current line
---@field package from integer where the current line starts
---@field package at integer where the next one does
local Lines = {}
Lines.__index = Lines

local LINE = "^[ \t]*([^\n]*)\n?()"

---@param given string|gpux.File
---@return gpux.Lines
function source.lines(given)
  local text, path = source.text(given)
  return setmetatable({ text = text, path = path, number = 0, from = 1, at = 1 }, Lines)
end

---The next line that is not blank, without its indent.
---@return string?
function Lines:next()
  while self.at <= #self.text do
    local line, after = self.text:match(LINE, self.at)
    self.from, self.at, self.number = self.at, after, self.number + 1
    if line ~= "" then
      return line
    end
  end
  return nil
end

---Takes the next line only if it is plain numbers, as most are. That is several times as quick.
---@param values integer after the two whole numbers
---@return integer? first
---@return integer second
---@return number? value a finite one
---@return number? second_value
function Lines:numbers(values)
  local after, first, second, value, second_value = core.read_numbers(self.text, self.at, values)
  if after then
    self.from, self.at, self.number = self.at, after, self.number + 1
  end
  return first, second, value, second_value
end

---Takes the next line, and gives its nodes if they are plain digits, as most are.
---@param separator string
---@param from integer the column
---@param to integer
---@param other integer? a further column, to give as text
---@return integer? cells nil at the end of the file
---@return integer? from
---@return integer? to
---@return string? other
function Lines:edge(separator, from, to, other)
  local after, count, start, finish, text = core.read_edge(self.text, self.at, separator, from, to, other)
  if after then
    self.from, self.at, self.number = self.at, after, self.number + 1
  end
  return count, start, finish, text
end

---For looking ahead.
---@return gpux.Lines
function Lines:copy()
  return setmetatable(tables.merge(self), Lines)
end

---The current line with its indent, which in a table may be an empty cell.
---@return string
function Lines:whole()
  return (self.text:match("^[^\n]*", self.from))
end

---@return string
function Lines:current()
  return (self.text:match(LINE, self.from))
end

---@param message string
---@param ... any
---@return any
function Lines:fail(message, ...)
  return check.fail("%s:%d: %s", self.path, math.max(self.number, 1), message:format(...))
end

---@param expected string what the current line should have been
---@return any
function Lines:wrong(expected)
  local line = self:current()
  local shown = format.utf8(line:sub(1, 60)):gsub("%c", " ")
  return self:fail('got "%s%s", expected %s', shown, #line > 60 and "..." or "", expected)
end

return source
