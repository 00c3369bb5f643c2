-- Hints about managed memory. It is always on the device, so they are only checked and remembered.
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local tables = require "gpux.base.tables"

---@alias gpux.Hint { attribute: integer, first: integer, after: integer, value: integer } on whole pages

---@type table<string, gpux.Call>
local calls = {}

local PAGE, CPU, NO_DEVICE = 4096, -1, -2

-- By cudaMemRangeAttribute, with their values before any hint.
local READ_MOSTLY, ACCESSED_BY, LAST_PREFETCH = 1, 3, 4
local UNSET = { 0, NO_DEVICE, NO_DEVICE, NO_DEVICE }
local LAST_ATTRIBUTE = 8

---@param p gpux.Process
---@param address integer
---@param size integer
---@return gpux.Allocation
local function managed_at(p, address, size)
  local allocation = errors.unless(p.machine.allocations:find(address))
  errors.unless(allocation.kind == "managed" and size > 0 and size <= allocation.address + allocation.size - address)
  return allocation
end

---@param p gpux.Process
---@param attribute integer
---@param address integer
---@param size integer
---@param value integer
local function remember(p, attribute, address, size, value)
  local key, first, after = managed_at(p, address, size).address, address // PAGE, (address + size + PAGE - 1) // PAGE
  local kept = {}
  for _, old in ipairs(p.context.hints[key] or {}) do
    if old.attribute ~= attribute or old.after <= first or old.first >= after then
      kept[#kept + 1] = old
    else
      kept[#kept + 1] = old.first < first and tables.merge(old, { after = first }) or nil
      kept[#kept + 1] = old.after > after and tables.merge(old, { first = after }) or nil
    end
  end
  kept[#kept + 1] = { attribute = attribute, first = first, after = after, value = value }
  p.context.hints[key] = kept
end

---@param p gpux.Process
---@return boolean # whether the call takes a cudaMemLocation, or else a device's number
local function takes_location(p)
  return p.version >= 13 or p.request.name:find "_v2$" ~= nil
end

local DEVICE_LOCATION, LAST_LOCATION = 1, 4

---@param p gpux.Process
---@param word integer
---@return integer
local function device_in(p, word)
  local device, id = string.unpack("ii", string.pack("j", word))
  if takes_location(p) then
    errors.unless(device >= DEVICE_LOCATION and device <= LAST_LOCATION)
    device = device == DEVICE_LOCATION and errors.unless(id == 0 and id or nil, "InvalidDevice") or CPU
  end
  return errors.unless((device == 0 or device == CPU) and device or nil, "InvalidDevice")
end

---cudaMemoryAdvise has a value that sets and one that unsets each of three attributes.
function calls.cudaMemAdvise(p, address, size, advice, location)
  local attribute = (advice + 1) // 2
  errors.unless(attribute >= READ_MOSTLY and attribute <= ACCESSED_BY)
  local value = advice % 2 == 0 and UNSET[attribute] or attribute == READ_MOSTLY and 1 or device_in(p, location)
  remember(p, attribute, address, size, value)
end

function calls.cudaMemPrefetchAsync(p, address, size, location, fourth, fifth)
  errors.unless(not takes_location(p) or fourth & 0xFFFFFFFF == 0)
  capture.of(p, p:stream(takes_location(p) and fifth or fourth))
  remember(p, LAST_PREFETCH, address, size, device_in(p, location))
end

calls.cudaMemAdvise_v2, calls.cudaMemPrefetchAsync_v2 = calls.cudaMemAdvise, calls.cudaMemPrefetchAsync

function calls.cudaMemRangeGetAttribute(p, result, bytes, attribute, address, size)
  local hints = p.context.hints[managed_at(p, address, size).address] or {}
  if attribute > LAST_PREFETCH and attribute <= LAST_ATTRIBUTE then
    errors.raise("NotSupported", "%s cannot tell a location's type or NUMA node; ask for its device", p.request.name)
  end
  errors.unless(UNSET[attribute] and (bytes == 4 or attribute == ACCESSED_BY and bytes > 0 and bytes % 4 == 0))
  local first, after, pages = address // PAGE, (address + size + PAGE - 1) // PAGE, {}
  local value = UNSET[attribute]
  for _, hint in ipairs(hints) do
    if hint.attribute == attribute then
      local shared = math.max(math.min(hint.after, after) - math.max(hint.first, first), 0)
      pages[hint.value] = (pages[hint.value] or 0) + shared
      value = pages[hint.value] == after - first and hint.value or value
    end
  end
  p.peer:poke(result, string.pack("i", value) .. string.pack("i", NO_DEVICE):rep(bytes // 4 - 1))
end

local ATTACH_GLOBAL, ATTACH_HOST, ATTACH_SINGLE = 1, 2, 4

function calls.cudaStreamAttachMemAsync(p, handle, address, size, flags)
  local stream, allocation = p:stream(handle), managed_at(p, address, 1)
  errors.unless(flags == ATTACH_GLOBAL or flags == ATTACH_HOST or flags == ATTACH_SINGLE and stream ~= 0)
  errors.unless(size == 0 or size == allocation.size or not p.context.owned[allocation.address])
  capture.refuse_on(p, stream)
end

return calls
