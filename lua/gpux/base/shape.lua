-- The dimensions of a grid or a block.
local check = require "gpux.base.check"
local tables = require "gpux.base.tables"

---@alias gpux.Shape number|number[]|{ x: number?, y: number?, z: number? }

local MOST = 0x7FFFFFFF

---@param what string
---@param given any a number, `{ x, y, z }` or `{ x = ..., y = ... }`
---@return integer[]
return function(what, given)
  if type(given) ~= "table" then
    return { check.whole(what, given, 1, MOST), 1, 1 }
  end
  local axes = given[1] ~= nil and { 1, 2, 3 } or { "x", "y", "z" }
  local dimensions = {}
  for i, axis in ipairs(axes) do
    local size = given[axis]
    dimensions[i] = size == nil and 1 or check.whole(what .. "." .. ("xyz"):sub(i, i), size, 1, MOST)
  end
  if tables.without(tables.sorted_keys(given), axes)[1] ~= nil or next(given) == nil then
    check.fail("%s: expected a number, or one to three dimensions as in { x, y, z }", what)
  end
  return dimensions
end
