-- Kernels' attributes.
local Limits = require "gpux.exec.limits"
local device_code = require "gpux.exec.device_code"
local errors = require "gpux.exec.errors"
local isa = require "gpux.arch.isa"
local properties = require "gpux.exec.properties"
local registry = require "gpux.exec.registry"

---@type table<string, gpux.Call>
local calls = {}

function calls.cudaGetKernel(p, result, kernel)
  p.peer:put(result, "j", registry.symbol(p, kernel).host)
end

function calls.cudaFuncGetName(p, result, kernel)
  p.peer:put(result, "j", registry.symbol(p, kernel).name_address)
end

function calls.cudaFuncGetParamInfo(p, kernel, index, offset, size)
  local parameter = errors.unless(Limits.of(p, kernel).info.parameters[index + 1])
  p.peer:put(offset, "j", parameter.offset)
  p.peer:put_optional(size, "j", parameter.size)
end

function calls.cudaFuncGetAttributes(p, result, kernel)
  local limits = Limits.of(p, kernel)
  local module, set = registry.module_of(p, limits.symbol), limits.attributes
  local target, machine_code = device_code.ptx_version(limits.symbol.source, module), limits.machine_code
  local binary = machine_code and isa.number(machine_code.target) or isa.capability(p.arch)
  p.peer:put(result, "jjj", limits.info.shared, module.constant_bytes, limits:local_bytes())
  p.peer:put(result + 24, "iiiii", limits:most_threads(), limits:registers(), target, binary, 0)
  p.peer:put(result + 44, "ii", limits:most_dynamic_shared(), set[Limits.CARVEOUT] or -1)
  if p.version >= 12 then
    local x, y, z = table.unpack(limits:cluster() or { 0, 0, 0 })
    local policy, is_large = set[Limits.CLUSTER_POLICY] or 0, set[Limits.LARGE_CLUSTERS] or 0
    p.peer:put(result + 52, "iiiiii", limits:must_have_cluster() and 1 or 0, x, y, z, policy, is_large)
  end
end

local LAST_CLUSTER_POLICY, LAST_CACHE_CONFIG, LAST_BANK_CONFIG = 2, 3, 2

function calls.cudaFuncSetAttribute(p, kernel, attribute, value)
  local limits = Limits.of(p, kernel)
  errors.unless(attribute >= Limits.MAX_DYNAMIC_SHARED and attribute <= Limits.CLUSTER_POLICY)
  errors.unless(value >= (attribute == Limits.CARVEOUT and -1 or 0))
  if attribute == Limits.CARVEOUT then
    errors.unless(value <= 100)
  elseif attribute == Limits.CLUSTER_POLICY then
    errors.unless(value <= LAST_CLUSTER_POLICY)
  elseif attribute >= Limits.CLUSTER_WIDTH and attribute <= Limits.CLUSTER_DEPTH then
    errors.unless(not limits.own.required_cluster, "NotPermitted", "the kernel has __cluster_dims__")
  elseif attribute == Limits.MAX_DYNAMIC_SHARED then
    local most = properties.most_shared(p.arch) - limits.info.shared
    local is_legal = value <= properties.most_real_shared(p.arch) - limits.info.shared
    limits.denied_shared = value > most and is_legal and value or nil
    if value > most then
      local note = "kernel '%s' cannot have %d bytes of dynamic shared memory: sm.shared.size leaves it %d on %s"
      errors.raise("InvalidValue", note, limits.kernel.name, value, most, p.arch.name)
    end
  end
  limits.attributes[attribute] = value
end

function calls.cudaKernelSetAttributeForDevice(p, kernel, attribute, value, device)
  errors.unless(device == 0, "InvalidDevice")
  calls.cudaFuncSetAttribute(p, kernel, attribute, value)
end

function calls.cudaFuncSetCacheConfig(p, kernel, preference)
  local symbol = registry.symbol(p, kernel)
  errors.unless(preference >= 0 and preference <= LAST_CACHE_CONFIG)
  p.context.cache_configs[symbol] = preference
end

---Banks have one width.
function calls.cudaFuncSetSharedMemConfig(p, kernel, preference)
  registry.symbol(p, kernel)
  errors.unless(preference >= 0 and preference <= LAST_BANK_CONFIG)
end

return calls
