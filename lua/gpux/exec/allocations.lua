-- A CUDA program's allocations: where they go, and which one an address is in.
local format = require "gpux.base.format"

---@alias gpux.MemoryKind "device"|"managed"|"pinned"

---@class gpux.Allocation
---@field address integer what the program gets
---@field size integer
---@field slack integer bytes before and after it that kernels can touch without a fault
---@field kind gpux.MemoryKind
---@field is_freed boolean?

---@class gpux.Allocations
---@field package on_device table<integer, gpux.Allocation> by region
---@field package shared gpux.Allocation[] by address, with the freed ones
---@field package next_region integer
---@field package next_shared integer
local Allocations = {}
Allocations.__index = Allocations

local REGION_SHIFT, PAGE, MOST_SLACK = 40, 4096, 64 << 10

---No host process has addresses from here on. The first region is kept for copies.
Allocations.STAGING = 1 << 48

-- Linux and the sanitizers put nothing here, so the program can have the same addresses every time.
local FIRST_SHARED = 0x200000000000

---@return gpux.Allocations
function Allocations.new()
  local first = (Allocations.STAGING >> REGION_SHIFT) + 1
  return setmetatable({ on_device = {}, shared = {}, next_region = first, next_shared = FIRST_SHARED }, Allocations)
end

---@param size integer
---@return integer
local function whole_pages(size)
  return (size + PAGE - 1) // PAGE * PAGE
end

---Where the next one would go. Its slack holds a row of a matrix, which is how far stencils read out of bounds.
---@param size integer
---@param kind gpux.MemoryKind
---@return gpux.Allocation
function Allocations:plan(size, kind)
  local slack = math.min(whole_pages(size), MOST_SLACK)
  local start = kind == "device" and self.next_region << REGION_SHIFT or self.next_shared
  return { address = start + slack, size = size, slack = slack, kind = kind }
end

---With its slack.
---@param allocation gpux.Allocation
---@return integer address
---@return integer size
function Allocations.extent(allocation)
  return allocation.address - allocation.slack, allocation.size + 2 * allocation.slack
end

---@param allocation gpux.Allocation
function Allocations:add(allocation)
  local start, size = Allocations.extent(allocation)
  if allocation.kind == "device" then
    self.on_device[start >> REGION_SHIFT], self.next_region = allocation, (start >> REGION_SHIFT) + 1
  else -- the gap keeps an index that runs off one from landing in the next
    self.shared[#self.shared + 1], self.next_shared = allocation, start + whole_pages(2 * size) + (1 << 20)
  end
end

---@param list gpux.Allocation[]
---@param address integer
---@return gpux.Allocation?
local function last_from(list, address)
  local low, high = 1, #list + 1
  while low < high do
    local middle = (low + high) // 2
    if list[middle].address <= address then
      low = middle + 1
    else
      high = middle
    end
  end
  return list[low - 1]
end

---The live allocation that holds the address, or ends there.
---@param address integer
---@return gpux.Allocation?
function Allocations:find(address)
  local found = self.on_device[address >> REGION_SHIFT] or last_from(self.shared, address)
  local holds = found and not found.is_freed and address >= found.address and address - found.address <= found.size
  return holds and found or nil
end

---@param bytes string a kernel's arguments
---@return gpux.Allocation[] # those that any of its words points into
function Allocations:named_in(bytes)
  local found = {}
  for at = 1, #bytes - 7, 8 do
    found[#found + 1] = self:find((string.unpack("<i8", bytes, at)))
  end
  return found
end

---@param allocation gpux.Allocation
---@return string
function Allocations.describe(allocation)
  local size = allocation.size == 1 and "1 byte" or format.number(allocation.size) .. " bytes"
  return ("the %s allocation of %s at 0x%x"):format(allocation.kind, size, allocation.address)
end

---Puts the engine's words about an array in the program's terms.
---@param message string
---@return string
function Allocations:reword(message)
  local function outside(offset, region, size)
    for _, allocation in
      ipairs(self.on_device[tonumber(region)] and { self.on_device[tonumber(region)] } or self.shared)
    do
      if select(2, Allocations.extent(allocation)) == tonumber(size) then
        local what = ("its %s allocation of %s bytes"):format(allocation.kind, format.number(allocation.size))
        return ("offset %s, outside %s"):format(tonumber(offset) - allocation.slack, what)
      end
    end
  end
  local function within(offset, region)
    local allocation = self.on_device[tonumber(region)]
    return allocation
        and ("offset %s of %s"):format(tonumber(offset) - allocation.slack, Allocations.describe(allocation))
      or "an address in managed or pinned memory"
  end
  local function whole(region)
    local allocation = self.on_device[tonumber(region)]
    return allocation and Allocations.describe(allocation) or "managed or pinned memory"
  end
  message = message:gsub("offset (%-?%d+), outside array #(%d+) %((%d+) bytes%)", outside)
  return (message:gsub("offset (%d+) of array #(%d+)", within):gsub("array #(%d+)", whole))
end

return Allocations
