-- A shadow copy of managed or pinned memory. A program writes such memory without a call, so only
-- a comparison shows what has changed.
local core = require "gpux.core"

---@class gpux.Shadow
---@field package memory gpux.core.Memory
---@field package allocation gpux.Allocation
---@field package pages table<integer, string> by their offsets; zeros where there is none
local Shadow = {}
Shadow.__index = Shadow

local PAGE = 1 << 16
local ZEROS = ("\0"):rep(PAGE)

---@param memory gpux.core.Memory
---@param allocation gpux.Allocation
---@return gpux.Shadow
function Shadow.new(memory, allocation)
  return setmetatable({ memory = memory, allocation = allocation, pages = {} }, Shadow)
end

---@param self gpux.Shadow
---@param offset integer
---@return string
local function page_at(self, offset)
  local size = self.allocation.size - offset
  return self.pages[offset] or size >= PAGE and ZEROS or ZEROS:sub(1, size)
end

---Compares and updates the pages of a range.
---@param address integer
---@param size integer
---@param gap integer equal bytes that a run may bridge
---@param take fun(address: integer, bytes: string) each run that has changed
function Shadow:update(address, size, gap, take)
  local base = self.allocation.address
  for offset = (address - base) // PAGE * PAGE, address - base + size - 1, PAGE do
    local old = page_at(self, offset)
    if self.memory:differs(base + offset, old) then
      local new = self.memory:read(base + offset, #old) -- once, as another thread may be writing
      local runs = core.differences(old, new, gap)
      self.pages[offset] = new
      for i = 1, #runs, 2 do
        take(base + offset + runs[i], new:sub(runs[i] + 1, runs[i] + runs[i + 1]))
      end
    end
  end
end

---@param first integer
---@param after integer
---@return string
function Shadow:between(first, after)
  local from, to, pages = first - self.allocation.address, after - self.allocation.address, {}
  for offset = from // PAGE * PAGE, to - 1, PAGE do
    pages[#pages + 1] = page_at(self, offset)
  end
  return table.concat(pages):sub(from % PAGE + 1, from % PAGE + to - from)
end

return Shadow
