-- What the lessons share: the table of theory against measurement, a timer and some arithmetic to time.
local format = require "gpux.base.format"
local gpux = require "gpux"

local lesson = {}

local rows = { { "", "theory", "measured", "tolerance", "" } }
local failed = false

---A short number in full, and any other rounded.
---@param value number
---@return string
local function digits(value)
  local short = ("%g"):format(value)
  return value < 1000 and tonumber(short) == value and short or format.number(value)
end

---Adds a row to the table.
---@param what string
---@param theory number from the arch's parameters
---@param measured number from the simulator
---@param tolerance number as a share of the theory; 0 for exact
function lesson.compare(what, theory, measured, tolerance)
  local agrees = math.abs(measured - theory) <= tolerance * math.abs(theory)
  failed = failed or not agrees
  rows[#rows + 1] = {
    what,
    digits(theory),
    digits(measured),
    tolerance == 0 and "exact" or ("%g%%"):format(100 * tolerance),
    agrees and "ok" or "FAILED",
  }
end

---Prints the explanation and the table. The exit status is 1 if a row is outside its tolerance.
---@param explanation string
function lesson.report(explanation)
  print(explanation .. "\n" .. table.concat(format.columns(rows, { false, true, true, true }), "\n"))
  if failed then
    os.exit(1, true)
  end
end

---The cycles that one more unit of work takes. Starting, ending and cold caches cost the same at
---`amount` and at twice that, so they drop out of the difference.
---@param arch gpux.Arch
---@param amount integer
---@param launch fun(gpu: gpux.Device, amount: integer): gpux.Result
---@return number
function lesson.cycles_each(arch, amount, launch)
  local function cycles(n)
    local gpu <close> = gpux.device(arch)
    return launch(gpu, n).cycles
  end
  return (cycles(2 * amount) - cycles(amount)) / amount
end

-- Long enough for the loop's own instructions to hardly count.
local FMAS_AN_ITERATION = 256

---Writes `count` FP32 multiply-adds into a kernel, in chains: each needs the one before it in its chain.
---@param k gpux.Builder
---@param count gpux.Value a multiple of 256
---@param chains integer a power of two
function lesson.multiply_adds(k, count, chains)
  local x = {}
  for chain = 1, chains do
    x[chain] = k:var("f32", chain)
  end
  k:range(0, count, FMAS_AN_ITERATION, function()
    for i = 0, FMAS_AN_ITERATION - 1 do
      local value = x[i % chains + 1]
      value:set(k:fma(value, 0.5, 1))
    end
  end)
end

---A kernel of those multiply-adds alone. Its argument is their count.
---@param chains integer
---@return gpux.Kernel
function lesson.fma_kernel(chains)
  return gpux.kernel("multiply_adds", { "count:i32" }, function(k, count)
    lesson.multiply_adds(k, count, chains)
  end)
end

return lesson
