-- Smaller machines on which a smaller problem behaves as the real one does on the whole GPU.
local archs = require "gpux.arch"

local shrink = {}

local LEAST_PAGE = 256

---@param count number
---@param unit integer
---@return integer # the nearest multiple of `unit`, but not 0
function shrink.multiple(count, unit)
  return math.max(1, math.floor(count / unit + 0.5)) * unit
end

---@param cache gpux.Arch one level's keys
---@param share number
---@param slices integer
---@return integer bytes
local function cache_size(cache, share, slices)
  return cache.size == 0 and 0 or shrink.multiple(cache.size * share, cache.line * cache.ways * slices)
end

---@param arch gpux.Arch
---@param share number
---@return table settings
local function behind_l2(arch, share)
  local slices = shrink.multiple(arch.l3.slices * share, 1)
  return {
    l3 = { slices = slices, size = cache_size(arch.l3, share, slices), bandwidth = arch.l3.bandwidth * share },
    dram = { channels = shrink.multiple(arch.dram.channels * share, 1), bandwidth = arch.dram.bandwidth * share },
  }
end

---GPCs of about the same size, whose ports give each of `sms` SMs as much as on the whole chip.
---@param arch gpux.Arch
---@param sms integer
---@return table? settings
local function gpcs_of(arch, sms)
  if arch.gpc.sms == 0 then
    return nil
  end
  local ports = math.max(arch.sms // arch.gpc.sms, 1) * sms / arch.sms
  local size = sms // shrink.multiple(ports, 1)
  local share = ports / (sms // size)
  return {
    sms = size,
    width = shrink.multiple(arch.gpc.width * share, 1),
    request_width = shrink.multiple(arch.gpc.request_width * share, 1),
  }
end

---The same GPU with pages of about `share` of their size.
---@param arch gpux.Arch
---@param share number
---@return gpux.Arch
function shrink.pages(arch, share)
  local halvings = math.floor(0.5 - math.log(share, 2))
  return archs.derive(arch, { ["tlb.page"] = math.max(arch.tlb.page >> halvings, LEAST_PAGE) })
end

---About `sms` of the GPU's SMs, with their share of the dispatcher, the caches and DRAM.
---@param arch gpux.Arch
---@param sms number
---@param shares_data? boolean all SMs read the same data, so what is behind L2 stays whole
---@return gpux.Arch part
---@return number share
function shrink.part(arch, sms, shares_data)
  sms = shrink.multiple(sms, arch.l2.domains)
  if sms >= arch.sms then
    return arch, 1
  end
  local share = sms / arch.sms
  local slices = shrink.multiple(arch.l2.slices * share, arch.l2.domains)
  local settings = shares_data and {} or behind_l2(arch, share)
  settings.sms = sms
  settings.l2 = {
    slices = slices,
    size = cache_size(arch.l2, shares_data and 1 or share, slices),
    bandwidth = arch.l2.bandwidth * share,
  }
  settings.gpc = gpcs_of(arch, sms)
  settings.dispatch = { block_interval = arch.dispatch.block_interval / share }
  return shrink.pages(archs.derive(arch, settings), shares_data and 1 or share), share
end

---The same GPU for data that is `share` of the real size: L2 and L3 hold that much less.
---@param arch gpux.Arch
---@param share number
---@return gpux.Arch
function shrink.capacity(arch, share)
  return archs.derive(arch, {
    ["l2.size"] = cache_size(arch.l2, share, arch.l2.slices),
    ["l3.size"] = cache_size(arch.l3, share, arch.l3.slices),
  })
end

return shrink
