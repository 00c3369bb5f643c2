-- Opens a user's data file, and says plainly when it is packed or not what it should be.
local check = require "gpux.base.check"
local data_file = require "gpux.data.file"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local lfs = require "lfs"
local text = require "gpux.base.text"

local source = {}

local LARGEST_TEXT = 4 << 30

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
  local file = files.open(path)
  local start, bytes = file:read(8) or "", file:seek "end"
  file:seek "set"
  if file_type.unpacker(start) then
    file:close()
    check.fail("%s is packed; unpack it first with %s", path, file_type.unpacker(start))
  end
  return file, path, bytes
end

---@param given string|gpux.File
---@return string text with plain line ends and no byte-order mark
---@return string path
function source.text(given)
  local _ <close>, path = source.open(given, true)
  return text.read(path), path
end

return source
