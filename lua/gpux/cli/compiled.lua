-- The library, compiled when gpux was built: parsing it would be most of a short command's time.
-- A module is found by the hash of its text, so one that was edited since is parsed as usual.
local core = require "gpux.core"

local compiled = {}

compiled.PATH = core.shim_folder .. "/../library.luac"

-- The file is an index, and entries. An entry is a hash, and the bytecode on each side of the chunk's
-- name, since the library can move. The index has each entry's hash and size.
local ROW, ENTRY, PLACEHOLDER = "s1I4", "s1s4s4", "=?"

local open, load, searchpath = io.open, load, package.searchpath -- before a script's reads are logged

---@param path string
---@return string?
local function read(path)
  local file <close> = open(path, "rb")
  return file and file:read "a"
end

---As Lua 5.4 dumps one: its length plus 1 in groups of seven bits, the last of them marked.
---@param text string
---@return string
local function dumped(text)
  local size = #text + 1
  local bytes = string.char(0x80 | size & 0x7F)
  while size > 0x7F do
    size = size >> 7
    bytes = string.char(size & 0x7F) .. bytes
  end
  return bytes .. text
end

---@param paths string[]
---@return string # what belongs in compiled.PATH
function compiled.pack(paths)
  local index, entries = {}, {}
  for i, path in ipairs(paths) do
    local text = assert(read(path))
    local code = string.dump(assert(load(text, PLACEHOLDER, "t")))
    local from, to = assert(code:find(dumped(PLACEHOLDER), 1, true))
    entries[i] = ENTRY:pack(core.hash(text), code:sub(1, from - 1), code:sub(to + 1))
    index[i] = ROW:pack(core.hash(text), #entries[i])
  end
  return ("s4"):pack(table.concat(index)) .. table.concat(entries)
end

---@param pack string
---@return table<string, { offset: integer, size: integer }> # by hash
local function read_index(pack)
  local file <close> = assert(open(pack, "rb"))
  local index, places, at = file:read((("I4"):unpack(file:read(4)))), {}, 1
  local offset = file:seek()
  while at <= #index do
    local hash, size
    hash, size, at = ROW:unpack(index, at)
    places[hash], offset = { offset = offset, size = size }, offset + size
  end
  return places
end

---The file is opened anew, since workers would share its position, and a build may have replaced it.
---@param pack string
---@param place { offset: integer, size: integer }
---@param hash string
---@param path string
---@return function?
local function read_module(pack, place, hash, path)
  local file <close> = assert(open(pack, "rb"))
  file:seek("set", place.offset)
  local own_hash, head, tail = ENTRY:unpack(file:read(place.size))
  return own_hash == hash and load(head .. dumped("@" .. path) .. tail, path, "b") or nil
end

---Has `require` try the compiled modules first.
---@param pack string? the file's path
function compiled.use(pack)
  pack = pack or compiled.PATH
  local has_index, places = pcall(read_index, pack)
  local parse = package.searchers[2]
  package.searchers[2] = function(name)
    local path = has_index and searchpath(name, package.path)
    local hash = path and core.hash(read(path) or "")
    if hash and places[hash] then
      local is_whole, chunk = pcall(read_module, pack, places[hash], hash, path)
      if is_whole and chunk then
        return chunk, path
      end
    end
    return parse(name)
  end
end

return compiled
