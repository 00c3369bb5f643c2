-- A program or a cubin, a fat binary or a C++ symbol, as its first byte suggests.
local attempt = require "attempt"
local cubin = require "gpux.cuda.cubin"
local fatbin = require "gpux.cuda.fatbin"
local names = require "gpux.cuda.names"
local shim = require "gpux.exec.shim"

local function read_fat_binary(bytes)
  local function read(size)
    return bytes:sub(1, size)
  end
  local text, reason = fatbin.ptx(read, 80)
  cubin.ptx_target(fatbin.cubin(read, 90) or "")
  assert(text and text ~= "" or reason, "there is neither PTX nor a reason")
end

-- A second line is the name that a user types.
local function read_name(bytes)
  local symbol, typed = bytes:match "^([^\n]*)\n?(.*)"
  attempt(names.find, { symbol, "_Z4copyPi" }, typed ~= "" and typed or names.short(symbol), "input")
end

return function(bytes, save)
  if bytes:find "^\127" then
    cubin.objection(bytes)
    cubin.ptx_target(bytes)
    attempt(shim.check, save(bytes))
  elseif bytes:find "^\x50" then
    read_fat_binary(bytes)
  else
    read_name(bytes)
  end
end
