-- The one reader of the text that users save: scripts, tables, lists and a study's files.
local check = require "gpux.base.check"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"

local text = {}

---@param bytes string
---@param path string
local function refuse_binary(bytes, path)
  if bytes:find("\0", 1, true) then
    local known = file_type.name(bytes)
    check.fail(known and "%s is %s, not text" or "%s is binary or UTF-16; save it as UTF-8 text", path, known)
  end
end

---With plain line ends and no byte-order mark. Files that were joined have one at the start of each.
---@param bytes string
---@param path string for the message, if it is no text
---@return string
function text.decode(bytes, path)
  refuse_binary(bytes, path)
  bytes = bytes:find("\r", 1, true) and bytes:gsub("\r\n?", "\n") or bytes
  return bytes:find("\u{FEFF}", 1, true) and bytes:gsub("%f[^\n\0]\u{FEFF}", "") or bytes
end

---@param path string
---@param most_mib? integer
---@param what? string that has this limit
---@return string
function text.read(path, most_mib, what)
  return text.decode(files.read(path, most_mib, what, refuse_binary), path)
end

---Lua's own loaders take a byte-order mark and any line ends, but give only a syntax error for UTF-16.
---@param path string of a module, which may be precompiled
function text.check_module(path)
  local start = files.peek(path, file_type.FIRST_BYTES) or ""
  refuse_binary(start:find "\27Lua" and "" or start, path)
end

---For telling text from raw numbers: without a byte-order mark, nor the zero bytes of UTF-16.
---@param start string a file's first bytes
---@return string
function text.unmarked(start)
  local wide = start:match "^\xFF\xFE(.*)" or start:match "^\xFE\xFF(.*)"
  return wide and wide:gsub("\0", "") or start:gsub("^\u{FEFF}", "")
end

---What a word that a user typed stands for.
---@param word string
---@return boolean|number|string
function text.value(word)
  if word == "true" or word == "false" then
    return word == "true"
  end
  return tonumber(word) or word
end

return text
