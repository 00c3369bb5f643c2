-- Streaming kernels with one FP64 element a thread, at a capped number of blocks an SM.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local shrink = require "gpux.validation.shrink"
local steady = require "gpux.validation.steady"
local tables = require "gpux.base.tables"

local ELEMENTS = 1 << 28
local SMS, WAVES_BEFORE, WAVES = 24, 4, 10

---@type table<string, fun(k: gpux.Builder, i: gpux.Value, a: any, b: any, c: any, d: any)>
local WORK = {
  init = function(_, i, a)
    a[i] = 0.23
  end,
  read = function(k, i, a, b)
    local value = b[i]
    k:when(value:eq(123), function()
      a[i] = value
    end)
  end,
  triad3 = function(_, i, a, b, c)
    a[i] = b[i] * 1.2 + c[i]
  end,
  triad4 = function(_, i, a, b, c, d)
    a[i] = b[i] * d[i] + c[i]
  end,
  ["3pt"] = function(_, i, a, b)
    a[i] = 0.5 * b[i - 1] - b[i] + 0.5 * b[i + 1]
  end,
}

---@param name string
---@return gpux.Kernel
local function kernel_of(name)
  local work = WORK[name] or check.unknown("stream kernel", name, tables.sorted_keys(WORK))
  local parameters = { "a:f64*", "b:f64*", "c:f64*", "d:f64*", "n:i32", "never:i32" }
  return kit.kernel("stream_" .. name, parameters, function(k, a, b, c, d, n, never)
    local i = kit.global_id(k)
    local function never_taken()
      k:when(never:ne(0), function()
        a[i] = 0
      end)
    end
    k:when(name == "3pt" and i:gt(0) & i:lt(n - 1) or i:lt(n), function()
      never_taken()
      work(k, i, a, b, c, d)
      never_taken()
    end)
  end)
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local n = row.elements or ELEMENTS
  local array = { type = "f64", length = n }
  return {
    arrays = { a = array, b = array, c = array, d = array },
    launches = {
      {
        kernel = kernel_of(row.kernel),
        grid = kit.blocks(n, row.block_threads),
        block = row.block_threads,
        args = { "a", "b", "c", "d", n, 0 },
        max_blocks_per_sm = row.blocks_per_sm,
      },
    },
    figure = function(seconds)
      return n * row.bytes_per_element / seconds / 1e9
    end,
  }
end

---@param row table
---@param arch gpux.Arch
---@param size number
---@return number
local function simulate(row, arch, size)
  local part, share = shrink.part(arch, SMS * size)
  local wave = part.sms * row.blocks_per_sm * row.block_threads
  local function waves(count)
    return plan_of(tables.merge(row, { elements = math.ceil(count) * wave }))
  end
  -- A wave of small blocks is cheap, and too short to meet the DRAM's slower rhythms.
  local scale = size * math.max(1, 512 / (row.blocks_per_sm * row.block_threads))
  -- The first waves must fill the caches with dirty lines, so that write-backs are under way.
  local filled = WAVES_BEFORE * scale * wave * 8 / 2
  part = shrink.capacity(part, math.min(1, filled / math.max(part.l2.size + part.l3.size, 1)))
  part = archs.derive(part, { ["sm.max_blocks"] = row.blocks_per_sm })
  local before, timed = waves(WAVES_BEFORE * scale), waves(WAVES * scale)
  if row.kernel == "init" then -- its blocks need not wait for memory, so their starts say too little
    local longer = waves(math.ceil(WAVES_BEFORE * scale) + 2 * math.ceil(WAVES * scale))
    return timed.figure(steady.difference(part, before, longer) / 2, arch.clock) / share
  end
  return timed.figure(steady.mid_grid(part, before, timed), arch.clock) / share
end

---@type gpux.Benchmark
return {
  file = "^stream%.csv$",
  figure = "bandwidth_gb_s",
  x = "threads_per_sm",
  needs = { "bytes_per_element", "block_threads", "blocks_per_sm" },
  curves = { "kernel" },
  every = 4,
  plot = { xlabel = "threads an SM", ylabel = "GB/s", logx = false },
  plan = plan_of,
  simulate = simulate,
}
