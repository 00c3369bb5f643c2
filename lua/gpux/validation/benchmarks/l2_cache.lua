-- Many blocks of 1024 threads, of which block b reads chunk b mod `distinct_chunks` once.
local archs = require "gpux.arch"
local kit = require "gpux.workloads.common"
local occupancy = require "gpux.arch.occupancy"
local shrink = require "gpux.validation.shrink"
local steady = require "gpux.validation.steady"
local tables = require "gpux.base.tables"

local BLOCK, LOADS_AN_ITERATION = 1024, 8
local SMS, WAVES_BEFORE, WAVES = 12, 2, 5
local CHUNK_KIB = 128

-- With fewer, two blocks of an SM often read the same chunk, and L1 serves one of them. A shrunken
-- run must not add such hits.
local MANY_CHUNKS = 25

---@param loads integer of a thread
---@param of_step integer 2 to multiply and add, or 1 to add
---@return gpux.Kernel
local function kernel_of(loads, of_step)
  return kit.kernel("l2_cache", { "x:f64*", "chunks:i32" }, function(k, x, chunks)
    local sum, stride = k:var "f64", chunks * (of_step * BLOCK)
    local at = k:var("i32", k.block.x % chunks * (of_step * BLOCK) + k.thread.x)
    k:range(0, loads // LOADS_AN_ITERATION, function()
      for _ = 1, LOADS_AN_ITERATION // of_step do
        local from = x + at
        sum:set(of_step == 2 and k:fma(from[0], from[BLOCK], sum) or sum + from[0])
        at:set(at + stride)
      end
    end)
    k:when(sum:eq(123), function()
      x[k.thread.x] = sum
    end)
  end)
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local bytes = row.kib_per_block * 1024
  local kernel = kernel_of(bytes // (8 * BLOCK), tostring(row.version):find "^fma" and 2 or 1)
  return {
    arrays = { x = { type = "f64", length = row.distinct_chunks * bytes // 8 } },
    launches = { { kernel = kernel, grid = row.grid_blocks, block = BLOCK, args = { "x", row.distinct_chunks } } },
    figure = function(seconds)
      return row.grid_blocks * bytes / seconds / 1e9
    end,
  }
end

---The same GPU for chunks that are `share` of their real size.
---@param arch gpux.Arch
---@param share number
---@return gpux.Arch
local function for_chunks(arch, share)
  local l1 = {
    unified = false,
    size = arch.l1.size == 0 and 0 or shrink.multiple(arch.l1.size * share, arch.l1.line * arch.l1.ways),
  }
  return archs.derive(shrink.pages(shrink.capacity(arch, share), share), { l1 = l1 })
end

---@param row table
---@param arch gpux.Arch
---@param size number
---@return number
local function simulate(row, arch, size)
  local kib, real = math.min(row.kib_per_block, CHUNK_KIB * size), row.distinct_chunks
  local part, share = shrink.part(for_chunks(arch, kib / row.kib_per_block), SMS * size)
  local wave = part.sms * occupancy(part, { block = BLOCK }).blocks_per_sm
  local chunks, before = shrink.multiple(real * share, 1), WAVES_BEFORE * wave
  if real * row.kib_per_block * 1024 <= arch.l2.size / arch.l2.domains then
    chunks = math.max(chunks, math.min(real, MANY_CHUNKS))
    before = math.max(before, (4 * arch.l2.domains - 3) * chunks) -- until every domain has its copies
  elseif chunks < MANY_CHUNKS and chunks < real then
    part = archs.derive(part, { ["l1.size"] = 0 })
  end
  part = shrink.capacity(part, chunks / real / share)

  local is_cold = chunks * kib * 1024 > 2 * (part.l2.size + part.l3.size)
  local function blocks(count)
    local small =
      { kib_per_block = kib, distinct_chunks = math.min(chunks, before + WAVES * wave), grid_blocks = count }
    return tables.merge(plan_of(tables.merge(row, small)), { is_cold = is_cold })
  end
  before = is_cold and before or kit.blocks(before, chunks) * chunks
  local seconds = steady.difference(part, blocks(before), blocks(before + WAVES * wave))
  return blocks(WAVES * wave).figure(seconds, arch.clock) / share
end

---@type gpux.Benchmark
return {
  file = "^l2_cache%.csv$",
  figure = "bandwidth_gb_s",
  x = "footprint_kib",
  needs = { "version", "grid_blocks", "kib_per_block", "distinct_chunks" },
  curves = {},
  every = 4,
  core = require "gpux.validation.plateau",
  plot = { xlabel = "footprint, KiB", ylabel = "GB/s", logx = true },
  plan = plan_of,
  simulate = simulate,
}
