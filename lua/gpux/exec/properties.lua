-- An architecture as cudaDeviceProp and cudaDeviceGetAttribute describe it.
local isa = require "gpux.arch.isa"
local tables = require "gpux.base.tables"

local properties = {}

properties.DEFAULT_SHARED = 48 << 10
properties.MAX_BLOCK_DEPTH = 64
properties.MAX_GRID = { 0x7FFFFFFF, 0xFFFF, 0xFFFF }
properties.GREATEST_PRIORITY = -5

-- In KiB by compute capability, from the programming guide.
local REAL_SHARED = { [70] = 96, [75] = 64, [80] = 163, [86] = 99, [89] = 99, [90] = 227, [100] = 227 }

---@param arch gpux.Arch
---@return integer # the most shared memory that a block can ask for on a real GPU of its capability
function properties.most_real_shared(arch)
  return (REAL_SHARED[isa.capability(arch)] or 48) << 10
end

---@param arch gpux.Arch
---@return integer # the same on the arch. Before Volta a block cannot opt in to more than the default
function properties.most_shared(arch)
  local most = math.max(arch.sm.shared.size - arch.sm.shared.reserved, 0)
  return isa.capability(arch) < 70 and math.min(most, properties.DEFAULT_SHARED) or most
end

---@param arch gpux.Arch
---@return integer # the most registers that a block can have: on GK210, half of its SM's
function properties.block_registers(arch)
  return arch.sm.registers // (arch.chip == "GK210" and 2 or 1)
end

---@param arch gpux.Arch
---@return integer # the bytes of L2 that can be set aside, by an H100's share
function properties.most_persisting(arch)
  return isa.capability(arch) >= 80 and arch.l2.size * 5 // 8 or 0
end

local MOST = 0x7FFFFFFF

-- The width of a DRAM channel by compute capability: GDDR5's and GDDR6's. The other chips have HBM.
local GDDR_BITS = { [20] = 32, [35] = 32, [37] = 32, [52] = 32, [61] = 32, [75] = 16, [86] = 16, [89] = 16 }

-- A stack of HBM2 has eight channels of 128 bits, and a chip at most six stacks. HBM3 has sixteen of 64.
local MOST_HBM2_CHANNELS = 48

---@param arch gpux.Arch
---@return integer
local function bus_bits(arch)
  local channels = arch.dram.channels
  return channels * (GDDR_BITS[isa.capability(arch)] or channels <= MOST_HBM2_CHANNELS and 128 or 64)
end

-- What is the same on every arch: an H100's figures.
local CONSTANTS = {
  warpSize = 32,
  memPitch = MOST,
  maxGridSize = properties.MAX_GRID,
  totalConstMem = 64 << 10,
  asyncEngineCount = 2,
  textureAlignment = 512,
  texturePitchAlignment = 32,
  surfaceAlignment = 512,
  maxTexture1D = 131072,
  maxTexture1DMipmap = 32768,
  maxTexture1DLinear = 1 << 28,
  maxTexture2D = { 131072, 65536 },
  maxTexture2DMipmap = { 32768, 32768 },
  maxTexture2DLinear = { 131072, 65000, 2097120 },
  maxTexture2DGather = { 32768, 32768 },
  maxTexture3D = { 16384, 16384, 16384 },
  maxTexture3DAlt = { 8192, 8192, 32768 },
  maxTextureCubemap = 32768,
  maxTexture1DLayered = { 32768, 2048 },
  maxTexture2DLayered = { 32768, 32768, 2048 },
  maxTextureCubemapLayered = { 32768, 2046 },
  maxSurface1D = 32768,
  maxSurface2D = { 131072, 65536 },
  maxSurface3D = { 16384, 16384, 16384 },
  maxSurface1DLayered = { 32768, 2048 },
  maxSurface2DLayered = { 32768, 32768, 2048 },
  maxSurfaceCubemap = 32768,
  maxSurfaceCubemapLayered = { 32768, 2046 },
}

-- The properties that are 1, by the first compute capability that has them.
local FEATURES = {
  [20] = [[deviceOverlap canMapHostMemory concurrentKernels pciBusID unifiedAddressing canTex2DGather
    hostRegisterSupported hostRegisterReadOnlySupported memoryPoolsSupported ipcEventSupported]],
  [35] = "managedMemory streamPrioritiesSupported streamMemOps64",
  [52] = "sparseCudaArraySupported deferredMappingCudaArraySupported",
  [60] = [[concurrentManagedAccess computePreemptionSupported canUseHostPointerForRegisteredMem cooperativeLaunch
    cooperativeMultiDeviceLaunch]],
  [70] = "streamWaitValueNor",
  [80] = "genericCompression",
  [90] = "unifiedFunctionPointers tensorMapAccess",
}

---By the names in cudaDeviceProp. What is missing is 0.
---@param arch gpux.Arch
---@return table<string, any>
local function values_of(arch)
  local sm, capability, bus = arch.sm, isa.capability(arch), bus_bits(arch)
  local values = tables.merge(CONSTANTS, {
    name = ("gpux %s"):format(arch.name):sub(1, 255),
    totalGlobalMem = arch.dram.size,
    sharedMemPerBlock = math.min(properties.DEFAULT_SHARED, properties.most_shared(arch)),
    sharedMemPerBlockOptin = properties.most_shared(arch),
    sharedMemPerMultiprocessor = sm.shared.size,
    reservedSharedMemPerBlock = sm.shared.reserved,
    regsPerBlock = properties.block_registers(arch),
    regsPerMultiprocessor = sm.registers,
    maxThreadsPerBlock = sm.max_block_threads,
    maxThreadsDim = { sm.max_block_threads, sm.max_block_threads, properties.MAX_BLOCK_DEPTH },
    maxThreadsPerMultiProcessor = math.min(sm.max_threads, sm.max_warps * sm.warp_size),
    maxBlocksPerMultiProcessor = sm.max_blocks,
    multiProcessorCount = arch.sms,
    clockRate = arch.clock // 1000,
    -- The whole megahertz that give the bandwidth by CUDA's formula, of two transfers a clock.
    memoryClockRate = math.floor(arch.dram.bandwidth * 8 / (2e6 * bus) + 0.5) * 1000,
    memoryBusWidth = bus,
    l2CacheSize = arch.l2.size,
    persistingL2CacheMaxSize = properties.most_persisting(arch),
    accessPolicyMaxWindowSize = capability >= 80 and 128 << 20 or 0,
    memSyncDomainCount = capability >= 90 and 4 or 1,
    major = capability // 10,
    minor = capability % 10,
    singleToDoublePrecisionPerfRatio = arch.totals.fp32_flops // math.max(arch.totals.fp64_flops, 1),
    globalL1CacheSupported = arch.l1.size > 0 and 1 or 0,
    localL1CacheSupported = arch.l1.size > 0 and 1 or 0,
    clusterLaunch = arch.cluster.max_blocks > 0 and 1 or 0,
  })
  for first, names in pairs(FEATURES) do
    for name in names:gmatch "%w+" do
      values[name] = capability >= first and 1 or 0
    end
  end
  return values
end

-- The struct's fields in order: an int unless it says otherwise, with the runtimes that have it. The
-- fields that are always 0 are one run of `_`.
local LAYOUT = [[
  name:c256 _:c24 _ totalGlobalMem:T sharedMemPerBlock:T regsPerBlock warpSize memPitch:T maxThreadsPerBlock
  maxThreadsDim*3 maxGridSize*3 clockRate@11,12 totalConstMem:T major minor textureAlignment:T
  texturePitchAlignment:T deviceOverlap@11,12 multiProcessorCount _@11,12 _ canMapHostMemory _@11,12
  maxTexture1D maxTexture1DMipmap maxTexture1DLinear@11,12 maxTexture2D*2 maxTexture2DMipmap*2 maxTexture2DLinear*3
  maxTexture2DGather*2 maxTexture3D*3 maxTexture3DAlt*3 maxTextureCubemap maxTexture1DLayered*2 maxTexture2DLayered*3
  maxTextureCubemapLayered*2 maxSurface1D maxSurface2D*2 maxSurface3D*3 maxSurface1DLayered*2 maxSurface2DLayered*3
  maxSurfaceCubemap maxSurfaceCubemapLayered*2 surfaceAlignment:T concurrentKernels _ pciBusID _*3 asyncEngineCount
  unifiedAddressing memoryClockRate@11,12 memoryBusWidth l2CacheSize persistingL2CacheMaxSize
  maxThreadsPerMultiProcessor streamPrioritiesSupported globalL1CacheSupported localL1CacheSupported
  sharedMemPerMultiprocessor:T regsPerMultiprocessor managedMemory _*3 singleToDoublePrecisionPerfRatio@11,12 _
  concurrentManagedAccess computePreemptionSupported canUseHostPointerForRegisteredMem cooperativeLaunch
  cooperativeMultiDeviceLaunch@11,12 sharedMemPerBlockOptin:T _*2 maxBlocksPerMultiProcessor accessPolicyMaxWindowSize
  reservedSharedMemPerBlock:T hostRegisterSupported@12,13 sparseCudaArraySupported@12,13
  hostRegisterReadOnlySupported@12,13 _@12,13 memoryPoolsSupported@12,13 _*4@12,13
  deferredMappingCudaArraySupported@12,13 ipcEventSupported@12,13 clusterLaunch@12,13 unifiedFunctionPointers@12,13
  _*63@12,13
]]

---@param arch gpux.Arch
---@param version integer the runtime's
---@return string
function properties.struct(arch, version)
  local values, formats, items = values_of(arch), { "!8" }, {}
  for field in LAYOUT:gmatch "%S+" do
    local value, format = values[field:match "^%w*"], field:match ":(%w+)" or "i"
    local is_present = (field:match "@(.*)" or tostring(version)):find(version)
    for i = 1, is_present and tonumber(field:match "%*(%d+)" or 1) or 0 do
      local item = type(value) == "table" and value[i] or value or (format:find "^c" and "" or 0)
      formats[#formats + 1], items[#items + 1] = format, format == "i" and math.min(item, MOST) or item
    end
  end
  return string.pack(table.concat(formats), table.unpack(items))
end

-- By cudaDeviceAttr; a property with several dimensions takes the numbers from its own on. The others up to
-- the last are 0. The headers call some numbers reserved, and the driver answers them.
local ATTRIBUTES = [[
  1=maxThreadsPerBlock 2=maxThreadsDim 5=maxGridSize 8=sharedMemPerBlock 9=totalConstMem 10=warpSize 11=memPitch
  12=regsPerBlock 13=clockRate 14=textureAlignment 15=deviceOverlap 16=multiProcessorCount 19=canMapHostMemory
  21=maxTexture1D 22=maxTexture2D 24=maxTexture3D 27=maxTexture2DLayered 30=surfaceAlignment 31=concurrentKernels
  33=pciBusID 36=memoryClockRate 37=memoryBusWidth 38=l2CacheSize 39=maxThreadsPerMultiProcessor 40=asyncEngineCount
  41=unifiedAddressing 42=maxTexture1DLayered 44=canTex2DGather 45=maxTexture2DGather 47=maxTexture3DAlt
  51=texturePitchAlignment 52=maxTextureCubemap 53=maxTextureCubemapLayered 55=maxSurface1D 56=maxSurface2D
  58=maxSurface3D 61=maxSurface1DLayered 63=maxSurface2DLayered 66=maxSurfaceCubemap 67=maxSurfaceCubemapLayered
  69=maxTexture1DLinear 70=maxTexture2DLinear 73=maxTexture2DMipmap 75=major 76=minor 77=maxTexture1DMipmap
  78=streamPrioritiesSupported 79=globalL1CacheSupported 80=localL1CacheSupported 81=sharedMemPerMultiprocessor
  82=regsPerMultiprocessor 83=managedMemory 87=singleToDoublePrecisionPerfRatio 89=concurrentManagedAccess
  90=computePreemptionSupported 91=canUseHostPointerForRegisteredMem 95=cooperativeLaunch
  96=cooperativeMultiDeviceLaunch 97=sharedMemPerBlockOptin 99=hostRegisterSupported 106=maxBlocksPerMultiProcessor
  107=genericCompression 108=persistingL2CacheMaxSize 109=accessPolicyMaxWindowSize 111=reservedSharedMemPerBlock
  112=sparseCudaArraySupported 113=hostRegisterReadOnlySupported 115=memoryPoolsSupported 120=clusterLaunch
  121=deferredMappingCudaArraySupported 122=streamMemOps64 123=streamWaitValueNor 125=ipcEventSupported
  126=memSyncDomainCount 127=tensorMapAccess 129=unifiedFunctionPointers
]]
local LAST_ATTRIBUTE = 147

---@param arch gpux.Arch
---@return integer[] # by cudaDeviceAttr
function properties.attributes(arch)
  local values, attributes = values_of(arch), {}
  for number = 1, LAST_ATTRIBUTE do
    attributes[number] = 0
  end
  for first, name in ATTRIBUTES:gmatch "(%d+)=(%w+)" do
    for i, value in ipairs(type(values[name]) == "table" and values[name] or { values[name] }) do
      attributes[tonumber(first) + i - 1] = math.min(value, MOST)
    end
  end
  return attributes
end

return properties
