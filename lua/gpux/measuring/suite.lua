-- The rows that the measuring program takes: the validation's rows, without their figures.
local shrink = require "gpux.validation.shrink"
local tables = require "gpux.base.tables"

local suite = {}

---@class gpux.Suite
---@field repeats integer timed runs of a row
---@field probe_ns integer how long the clock and the resident blocks are logged
---@field waking_ns integer how long the card is kept busy before the first row
---@field rows table<string, gpux.SuiteRow[]> by benchmark

---With `sms = 1` the grid and the figure are for each SM of the card.
---@class gpux.SuiteRow
---@field graph_passes integer? its launches run so many times as one graph
---@field [string] any

---Each benchmark's columns, in the order of its CSV file. The card tells `sms`.
suite.COLUMNS = {
  latency = { "footprint_kib", "hops", "lines_128b" },
  stream = { "block_threads", "blocks_per_sm", "bytes_per_element", "elements", "kernel", "threads_per_sm" },
  cache = { "block_threads", "element_bytes", "footprint_kib", "iterations", "version" },
  l2_cache = { "distinct_chunks", "footprint_kib", "grid_blocks", "kib_per_block", "version" },
  strides = { "block_x", "element_bytes", "pattern", "row_pitch_elements", "stride_elements", "iterations" },
  small_kernels = { "block_threads", "elements", "graph_passes", "mode" },
}

local LINE, HOPS_AN_ITERATION, CHUNK_KIB = 128, 32, 512

---Whole multiples of `unit`, evenly spread on a logarithmic scale.
---@param first integer
---@param last integer
---@param per_octave integer
---@param unit? integer
---@return integer[]
local function spread(first, last, per_octave, unit)
  local values = {}
  for i = 0, math.floor(per_octave * math.log(last / first, 2) + 0.5) do
    local value = shrink.multiple(first * 2 ^ (i / per_octave), unit or 1)
    values[#values + 1] = value ~= values[#values] and value or nil
  end
  return values
end

---@param lines integer
---@param hops integer at least
---@return gpux.SuiteRow
local function latency(lines, hops)
  return {
    footprint_kib = lines * LINE / 1024,
    lines_128b = lines,
    hops = -(-hops // HOPS_AN_ITERATION) * HOPS_AN_ITERATION,
  }
end

local STREAM_BYTES = { init = 8, read = 8, triad3 = 24, triad4 = 32, ["3pt"] = 16 }

---@param kernel string
---@param threads integer
---@param blocks integer an SM
---@param elements integer
---@return gpux.SuiteRow
local function stream(kernel, threads, blocks, elements)
  return {
    kernel = kernel,
    bytes_per_element = STREAM_BYTES[kernel],
    elements = elements,
    block_threads = threads,
    blocks_per_sm = blocks,
    threads_per_sm = threads * blocks,
  }
end

---@param kib integer a multiple of 4
---@param iterations? integer
---@return gpux.SuiteRow
local function cache(kib, iterations)
  return {
    version = "fma",
    sms = 1,
    element_bytes = 4,
    block_threads = 512,
    footprint_kib = kib,
    iterations = iterations,
  }
end

---@param chunks integer
---@param kib integer of each
---@param blocks integer
---@return gpux.SuiteRow
local function l2_cache(chunks, kib, blocks)
  local row = { version = "fma_f64", grid_blocks = blocks, kib_per_block = kib, distinct_chunks = chunks }
  return tables.merge(row, { footprint_kib = chunks * kib })
end

---@param elements integer
---@param passes integer
---@return gpux.SuiteRow
local function small_kernels(elements, passes)
  return { mode = "graph", elements = elements, block_threads = 256, graph_passes = passes }
end

---@param bytes integer of an element
---@param stride integer
---@param iterations integer
---@return gpux.SuiteRow
local function strided(bytes, stride, iterations)
  return { pattern = "stride", element_bytes = bytes, stride_elements = stride, iterations = iterations }
end

---@return gpux.SuiteRow[]
local function all_streams()
  local rows = {}
  for _, kernel in ipairs(tables.sorted_keys(STREAM_BYTES)) do
    for threads = 16, 112, 16 do
      rows[#rows + 1] = stream(kernel, threads, 1, 1 << 27)
    end
    for threads = 64, 1024, 32 do
      rows[#rows + 1] = stream(kernel, threads, 2, 1 << 27)
    end
  end
  return rows
end

---@return gpux.SuiteRow[]
local function all_strides()
  local rows, iterations = {}, 20000
  for _, bytes in ipairs { 4, 8 } do
    for _, width in ipairs(spread(1, 64, 1)) do
      local row = { pattern = "block", element_bytes = bytes, iterations = iterations }
      rows[#rows + 1] = tables.merge(row, { block_x = width, row_pitch_elements = 4098 })
    end
    for stride = 1, 64 do
      rows[#rows + 1] = strided(bytes, stride, iterations)
    end
  end
  return rows
end

---@return gpux.Suite
function suite.full()
  local rows = { stream = all_streams(), strides = all_strides() }
  rows.latency = tables.map(spread(16, 1 << 22, 6), function(lines)
    -- A launch finds L1 empty, so a footprint that may fit there gets laps enough to hide that.
    return latency(lines, math.max(1000000, lines <= 2048 and 4096 * lines or lines))
  end)
  rows.cache = tables.map(spread(4, 1 << 17, 4, 4), function(kib)
    return cache(kib)
  end)
  rows.l2_cache = tables.map(spread(4, 2048, 8), function(chunks)
    return l2_cache(chunks, CHUNK_KIB, 100000)
  end)
  rows.small_kernels = tables.map(spread(1 << 12, 1 << 26, 4), function(elements)
    return small_kernels(elements, math.min(1000, (1 << 30) // elements))
  end)
  return { repeats = 5, probe_ns = 200000, waking_ns = 1000000000, rows = rows }
end

---Sized for a GPU of a few SMs, so that it can be simulated.
---@return gpux.Suite
function suite.quick()
  local rows = {
    latency = { latency(4, 8192), latency(512, 2048) },
    stream = { stream("init", 32, 1, 1 << 13), stream("init", 32, 2, 1 << 13), stream("triad3", 512, 2, 1 << 16) },
    cache = { cache(4, 64) },
    l2_cache = { l2_cache(8, 64, 16) },
    strides = { strided(4, 8, 32) },
    small_kernels = { small_kernels(256, 8) },
  }
  return { repeats = 3, probe_ns = 5000, waking_ns = 0, rows = rows }
end

return suite
