-- How much one figure may hold. Each limit is far past what a reader could make out.
local check = require "gpux.base.check"

local limits = { LONGEST_TEXT = 2000 }

local MOST = {
  rows = 1000000,
  panels = 500,
  series = 1000,
  ["layers in a stack"] = 500,
  ["names along an axis"] = 20000,
  ["places for a value"] = 5000000, -- in a line, bar or stacked plot: panels times series times values of x
  ["characters in a title or a label"] = limits.LONGEST_TEXT,
  ["inches of height"] = 200, -- as a PDF's page may have
}

---@param what string
---@param count number
function limits.check(what, count)
  if count > MOST[what] then
    check.fail("plot: %.0f %s are more than a figure's limit of %d", math.ceil(count), what, MOST[what])
  end
end

return limits
