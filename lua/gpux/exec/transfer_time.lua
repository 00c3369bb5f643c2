-- The time of the copies and memsets that are not simulated: a latency for each call, and the bytes
-- at the peak of PCIe or DRAM.
local transfer_time = {}

---@alias gpux.TransferKind "host_to_device"|"device_to_host"|"device_to_device"|"memset"

---@class gpux.TransferSum
---@field calls integer
---@field bytes integer
---@field seconds number

---@alias gpux.Transfers table<gpux.TransferKind, gpux.TransferSum>

---@type gpux.TransferKind[]
transfer_time.KINDS = { "host_to_device", "device_to_host", "device_to_device", "memset" }

---@param arch gpux.Arch
---@param kind gpux.TransferKind
---@param is_over_pcie boolean
---@return number latency
---@return number bytes_per_second
local function path_of(arch, kind, is_over_pcie)
  if is_over_pcie then
    return arch.pcie.latency, arch.pcie.bandwidth / 2
  end
  return arch.dram.latency / arch.clock, arch.dram.bandwidth / (kind == "memset" and 1 or 2)
end

---Adds a command to the machine's sums, and to what its events see.
---@param m gpux.Machine
---@param c gpux.MachineCommand one that `is_later_row` of a call has no latency of its own
---@param kind gpux.TransferKind
---@param is_over_pcie boolean
function transfer_time.charge(m, c, kind, is_over_pcie)
  if c.is_internal then
    return
  end
  local arch, calls, bytes = m.gpu.arch, c.is_later_row and 0 or 1, c.size or #c.bytes
  local latency, bandwidth = path_of(arch, kind, is_over_pcie)
  local seconds = calls * (arch.dispatch.launch_latency + latency) + bytes / bandwidth
  local sum = m.transfers[kind] or { calls = 0, bytes = 0, seconds = 0 }
  sum.calls, sum.bytes, sum.seconds = sum.calls + calls, sum.bytes + bytes, sum.seconds + seconds
  m.transfers[kind] = sum
  m.schedule:skip(seconds)
end

---@param transfers gpux.Transfers
---@return number seconds
function transfer_time.total(transfers)
  local seconds = 0
  for _, kind in ipairs(transfer_time.KINDS) do
    seconds = seconds + (transfers[kind] and transfers[kind].seconds or 0)
  end
  return seconds
end

return transfer_time
