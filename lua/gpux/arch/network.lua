-- The shape of the network between the SMs and L2, where a key's 0 stands for something else.
local network = {}

---@param arch gpux.Arch
---@return integer # 0 if the SMs' links go straight to L2
function network.gpcs(arch)
  return arch["gpc.sms"] > 0 and math.max(arch.sms // arch["gpc.sms"], 1) or 0
end

---@param arch gpux.Arch
---@return integer # bytes a cycle from an SM
function network.request_width(arch)
  return arch["crossbar.request_width"] > 0 and arch["crossbar.request_width"] or arch["crossbar.width"]
end

return network
