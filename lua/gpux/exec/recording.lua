-- A recording's file: a header, and commands in compressed frames. See docs/programs.md.
local check = require "gpux.base.check"
local core = require "gpux.core"
local data_file = require "gpux.data.file"
local encoding = require "gpux.exec.encoding"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"

local recording = {}

local MAGIC, VERSION = file_type.RECORDING .. "\n", 2
local HEADER_BYTES, HASH_BYTES, SIZES = #MAGIC + 4, 32, "<i8i8"
local FRAME_HEADER_BYTES = HASH_BYTES + SIZES:packsize()
local FULL_FRAME = 4 << 20

-- A zstd block of 4 bytes gives at most 128 KiB.
local MOST_GAIN = 1 << 15

-- Opening unpacks only the last frame, which has 4 bytes for each launch.
local LARGEST_LAST_FRAME = 256 << 20

-- An output is a command of at least this many bytes, and so is a launch.
local SHORTEST_COUNTED = 17

---Each frame's hash covers the one before, so none can go missing or change places.
---@param previous string
---@param sizes string
---@param packed string
---@return string
local function hash_of(previous, sizes, packed)
  return core.hash(previous .. sizes .. core.hash(packed))
end

---@class gpux.RecordingWriter
---@field package path string
---@field package file file*
---@field package pieces string[]
---@field package size integer of the pieces
---@field package hash string
---@field package problem string? the first failure to write
local Writer = {}
Writer.__index = Writer

---Until `finish`, the path stays as it was.
---@param path string
---@return gpux.RecordingWriter
function recording.create(path)
  files.remove_partials(path:match "^.*/" or "./")
  local file = files.draft(path)
  file:write(MAGIC, string.pack("<I4", VERSION))
  return setmetatable({ path = path, file = file, pieces = {}, size = 0, hash = "" }, Writer)
end

---@param self gpux.RecordingWriter
local function write_frame(self)
  local packed = self.size > 0 and core.compress(table.concat(self.pieces)) or ""
  local sizes = SIZES:pack(self.size, #packed)
  self.hash, self.pieces, self.size = hash_of(self.hash, sizes, packed), {}, 0
  self.problem = self.problem or select(2, self.file:write(self.hash, sizes, packed))
end

---@param command gpux.MachineCommand
function Writer:add(command)
  if self.size >= FULL_FRAME or (self.size > 0 and command.op == "about") then
    write_frame(self)
  end
  local bytes = encoding.encode(command)
  self.pieces[#self.pieces + 1], self.size = bytes, self.size + #bytes
end

---@param about gpux.MachineCommand the last command
function Writer:finish(about)
  self:add(about)
  write_frame(self)
  write_frame(self)
  if self.problem then
    check.fail("cannot write %s: %s", self.path, self.problem)
  end
  files.commit { { self.path, self.file } }
end

function Writer:__close()
  self.file:close()
end

---Also what is left of one, so that it gets a fitting error.
---@param path string
---@return boolean
function recording.is_one(path)
  local start = files.peek(path, #MAGIC)
  return start ~= nil and #start > 1 and start:sub(1, #MAGIC - 1) == MAGIC:sub(1, math.min(#start, #MAGIC - 1))
end

---@param path string
---@param fault string
---@return any
local function refuse(path, fault)
  return check.fail("the recording %s %s; copy it again, or record the program anew", path, fault)
end

---@param path string
---@param take fun(packed: string, size: integer)
local function each_frame(path, take)
  local file <close> = files.open(path)
  local length, hash = file:seek "end", ""
  local function read(size)
    return size >= 0 and size <= length - file:seek() and (file:read(size) or "") or refuse(path, "is cut short")
  end
  file:seek "set"
  local magic, version = string.unpack(("<c%dI4"):format(#MAGIC), read(HEADER_BYTES))
  if magic ~= MAGIC or version == 0 then
    refuse(path, "is damaged")
  elseif version > VERSION then
    check.fail("the recording %s has format %d, and this gpux reads up to %d; update gpux", path, version, VERSION)
  end
  repeat
    local header = read(FRAME_HEADER_BYTES)
    local sizes = header:sub(HASH_BYTES + 1)
    local size, packed_size = SIZES:unpack(sizes)
    local packed = read(packed_size)
    local is_possible = size >= 0 and size <= packed_size * MOST_GAIN
    hash = hash_of(hash, sizes, packed)
    if hash ~= header:sub(1, HASH_BYTES) or not is_possible or (size == 0 and file:seek() ~= length) then
      refuse(path, "is damaged")
    elseif size > 0 then
      take(packed, size)
    end
  until size == 0
end

---@param path string
---@param packed string
---@param size integer
---@return string
local function unpacked(path, packed, size)
  return core.decompress("zstd", packed, size) or refuse(path, "is damaged")
end

---@param path string
---@param bytes string
---@param at integer
---@return gpux.MachineCommand
---@return integer after
local function command_at(path, bytes, at)
  local is_whole, command, after = pcall(encoding.decode, bytes, at)
  if command == data_file.NO_MEMORY then
    error(command, 0)
  end
  return is_whole and command or refuse(path, "is damaged"), after
end

---@param path string
---@param take fun(command: gpux.MachineCommand)
function recording.each_command(path, take)
  local _ <close> = data_file.name_if_out_of_memory(path)
  each_frame(path, function(packed, size)
    local bytes, at = unpacked(path, packed, size), 1
    while at <= #bytes do
      local command, after = command_at(path, bytes, at)
      take(command)
      at = after
    end
  end)
end

---Checks the whole file, and gives its last command.
---@param path string
---@return gpux.MachineCommand
---@return integer largest the bytes of its largest frame, unpacked
function recording.about(path)
  local _ <close> = data_file.name_if_out_of_memory(path)
  local last, last_size, largest, total = "", 0, 0, 0
  each_frame(path, function(packed, size)
    last, last_size, largest, total = packed, size, math.max(largest, size), total + size
  end)
  if last_size > LARGEST_LAST_FRAME then
    local message = "the recording %s ends with a frame of %d bytes, and the limit is %d MiB"
    check.fail(message, path, last_size, LARGEST_LAST_FRAME >> 20)
  end
  local about, after = command_at(path, unpacked(path, last, last_size), 1)
  local is_sound = about.op == "about"
    and after > last_size
    and (about.outputs + #about.launches // 4) * SHORTEST_COUNTED <= total - last_size
  return is_sound and about or refuse(path, "is damaged"), largest
end

return recording
