-- How busy some work kept the links of its system.
local SATURATED = 0.7

local links = {}

---@param works gpux.Queued[] in order of queueing
---@param after gpux.Reading from when they had ended, or later
---@param gpus integer how many they cover
---@return { pcie: number?, nvlink: number? } # seconds of their data on the busiest link, under its kind
function links.busiest(works, after, gpus)
  local sent = {}
  for _, work in ipairs(works) do
    for i, bytes in pairs(work.link_bytes) do
      -- All that one GPU's kernels send passes through its own links, so no other has more of it.
      local link = after.links[i]
      if gpus > 1 or not work.kernel or link.from == work.gpu or link.to == work.gpu then
        sent[i] = (sent[i] or 0) + bytes
      end
    end
  end
  local most, kind = 0, "pcie"
  for i, link in ipairs(after.links) do
    local seconds = math.min(sent[i] or 0, link.bytes - works[1].before.links[i].bytes) / link.bandwidth
    if seconds > most then
      most, kind = seconds, link.kind
    end
  end
  return { [kind] = most }
end

---Adds `links.utilization`, and makes a full link the bottleneck of a result that has one.
---@param r table with `links`
---@param arch gpux.Arch
---@param busy { pcie: number?, nvlink: number? }
function links.judge(r, arch, busy)
  local pcie, nvlink = busy.pcie or 0, busy.nvlink or 0
  r.links.utilization = math.min(1.0, (pcie + nvlink) * arch.clock / r.cycles)
  -- SMs also stand empty while their stores drain over a link.
  local is_mostly_empty = r.bottleneck and 2 * r.sm_cycles < r.cycles * math.min(r.blocks, arch.sms)
  if r.bottleneck and r.links.utilization >= (is_mostly_empty and SATURATED / 2 or SATURATED) then
    r.bottleneck = nvlink > pcie and "nvlink" or "pcie"
  end
end

return links
