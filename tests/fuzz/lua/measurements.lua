-- A CSV file of measurements, read as each benchmark's. What is accepted must be fit to compare with.
local attempt = require "attempt"
local measurements = require "gpux.validation.measurements"
local sheet = require "gpux.validation.sheet"

local function is_finite(value)
  return math.abs(value) < math.huge
end

return function(bytes, save)
  local rows = attempt(sheet.rows, save(bytes))
  for _, name in ipairs(rows and measurements.BENCHMARKS or {}) do
    for _, point in ipairs(attempt(measurements.of_rows, name, rows) or {}) do
      assert(is_finite(point.x) and is_finite(point.measured) and point.measured > 0, "a figure is unfit")
    end
  end
end
