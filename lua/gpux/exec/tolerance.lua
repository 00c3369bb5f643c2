-- Whether two outputs differ only as the order of atomics allows.
local tolerance = {}

---@param exponent_bits integer
---@return fun(bytes: string, at: integer): number
local function short_float(exponent_bits)
  local fraction_bits, bias = 15 - exponent_bits, (1 << exponent_bits - 1) - 1
  return function(bytes, at)
    local bits = string.unpack("<I2", bytes, at)
    local exponent, fraction = (bits & 0x7FFF) >> fraction_bits, bits % (1 << fraction_bits) / (1 << fraction_bits)
    local size = exponent == 0 and 2 * fraction or exponent > 2 * bias and math.huge or 1 + fraction
    return (bits > 0x7FFF and -size or size) * 2.0 ^ (exponent - bias)
  end
end

---@param format string
---@return fun(bytes: string, at: integer): number
local function long_float(format)
  return function(bytes, at)
    return (format:unpack(bytes, at))
  end
end

-- The tolerance is for f32, and each type's is a power of it. Below `least`, which is the smallest
-- normal number, the bits are more likely an integer's and must be equal.
local FLOATS = {
  f16 = { size = 2, read = short_float(5), least = 0, power = 0.5 },
  bf16 = { size = 2, read = short_float(8), least = 2.0 ^ -126, power = 0.3 },
  f32 = { size = 4, read = long_float "<f", least = 2.0 ^ -126, power = 1 },
  f64 = { size = 8, read = long_float "<d", least = 2.0 ^ -1022, power = 3 },
}

---A sum that cancels is small while its error is not, so a number may also be off by that share of
---the median size of those that differ.
---@param got string
---@param recorded string as long
---@param type string
---@param share number the tolerance for f32
---@return boolean
function tolerance.is_close(got, recorded, type, share)
  local float, sizes, errors = FLOATS[type], {}, {}
  if not float or #got % float.size ~= 0 then
    return false
  end
  for at = 1, #got, float.size do
    if got:sub(at, at + float.size - 1) ~= recorded:sub(at, at + float.size - 1) then
      local a, b = float.read(got, at), float.read(recorded, at)
      local size = math.max(math.abs(a), math.abs(b))
      local are_finite = math.abs(a - b) < math.huge
      if not are_finite or (size < float.least and a ~= b) then
        return false
      end
      sizes[#sizes + 1], errors[#errors + 1] = size, math.abs(a - b)
    end
  end
  local sorted = table.move(sizes, 1, #sizes, 1, {})
  table.sort(sorted)
  for i, size in ipairs(sizes) do
    if errors[i] > share ^ float.power * math.max(size, sorted[(#sorted + 1) // 2]) then
      return false
    end
  end
  return true
end

---@param got string
---@param recorded string as long
---@param size integer of an element
---@return boolean
local function has_same_elements(got, recorded, size)
  local surplus = {}
  for at = 1, #got, size do
    local a, b = got:sub(at, at + size - 1), recorded:sub(at, at + size - 1)
    if a ~= b then
      surplus[a], surplus[b] = (surplus[a] or 0) + 1, (surplus[b] or 0) - 1
    end
  end
  for _, count in pairs(surplus) do
    if count ~= 0 then
      return false
    end
  end
  return true
end

---@param got string
---@param recorded string as long
---@return boolean
function tolerance.is_reordered(got, recorded)
  return has_same_elements(got, recorded, #got % 4 == 0 and 4 or 1)
end

return tolerance
