-- A program's ELF file, a fat binary or a C++ symbol, as its first byte suggests.
local attempt = require "attempt"
local fatbin = require "gpux.cuda.fatbin"
local names = require "gpux.cuda.names"
local shim = require "gpux.exec.shim"

local function read_fat_binary(bytes)
  local text, reason = fatbin.ptx(function(size)
    return bytes:sub(1, size)
  end, 80)
  assert(text and text ~= "" or reason, "there is neither PTX nor a reason")
end

-- A second line is the name that a user types.
local function read_name(bytes)
  local symbol, typed = bytes:match "^([^\n]*)\n?(.*)"
  attempt(names.find, { symbol, "_Z4copyPi" }, typed ~= "" and typed or names.short(symbol), "input")
end

return function(bytes, save)
  if bytes:find "^\127" then
    attempt(shim.check, save(bytes))
  elseif bytes:find "^\x50" then
    read_fat_binary(bytes)
  else
    read_name(bytes)
  end
end
