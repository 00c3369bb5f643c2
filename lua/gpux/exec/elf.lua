-- What a 64-bit ELF file holds and needs.
---@class gpux.Elf
---@field sections table<string, true>
---@field libraries string[]
---@field imports string[] without the weak ones
---@field exports table<string, true>

local DYNAMIC, DYNAMIC_SYMBOLS, NEEDED, GLOBAL = 6, 11, 1, 1

-- Names may overlap, so that a small file could hold many long ones. Those that matter here are short.
local LONGEST_NAME = 256

-- Of the tables of names, libraries and symbols. The largest programs have some tens of MiB.
local LARGEST_TABLE = 256 << 20

---@param strings string
---@param offset integer
---@return string
local function name_at(strings, offset)
  return strings:sub(offset + 1, offset + LONGEST_NAME):match "^[^\0]*"
end

---@param elf gpux.Elf
---@param entries string
---@param strings string
local function add_libraries(elf, entries, strings)
  for at = 1, #entries, 16 do
    local tag, value = string.unpack("<i8I4", entries, at)
    elf.libraries[#elf.libraries + 1] = tag == NEEDED and name_at(strings, value) or nil
  end
end

---@param elf gpux.Elf
---@param entries string
---@param strings string
local function add_symbols(elf, entries, strings)
  for at = 1, #entries, 24 do
    local offset, info, _, home = string.unpack("<I4BBI2", entries, at)
    local name = name_at(strings, offset)
    elf.imports[#elf.imports + 1] = home == 0 and info >> 4 == GLOBAL and name or nil
    elf.exports[name] = home ~= 0 or nil
  end
end

---Raises an error on malformed bytes.
---@param file file*
---@return gpux.Elf
local function parse(file)
  local length = file:seek "end"
  local function read(offset, size)
    assert(size >= 0 and size <= math.min(length, LARGEST_TABLE) and file:seek("set", offset))
    return file:read(size)
  end
  assert(read(0, 6) == "\127ELF\2\1")
  local table_offset = string.unpack("<i8", read(40, 8))
  local entry_size, count, names_index = string.unpack("<I2I2I2", read(58, 6))
  local function section(index)
    local name, type, _, _, offset, size, link =
      string.unpack("<I4I4i8i8i8i8I4", read(table_offset + index * entry_size, 44))
    return { name = name, type = type, offset = offset, size = size, link = link }
  end
  local function contents(index)
    return read(section(index).offset, section(index).size)
  end

  local elf, section_names = { sections = {}, libraries = {}, imports = {}, exports = {} }, contents(names_index)
  local unread = { [DYNAMIC] = add_libraries, [DYNAMIC_SYMBOLS] = add_symbols } -- a file has one of each at most
  for index = 0, count - 1 do
    local header = section(index)
    elf.sections[name_at(section_names, header.name)] = true
    if unread[header.type] then
      unread[header.type](elf, contents(index), contents(header.link))
      unread[header.type] = nil
    end
  end
  return elf
end

---@param path string
---@return gpux.Elf? # nil for any other file, such as a script
return function(path)
  local file <close> = io.open(path, "rb")
  local is_elf, elf = pcall(parse, file)
  return is_elf and elf or nil
end
