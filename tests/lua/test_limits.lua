-- Past each limit of docs/limits.md comes a quick, clear refusal. The figures are read from that page, and
-- must stand in the messages, so neither can change without the other.
local cases = require "limit_cases"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

local PAGE = files.read(helpers.home .. "/docs/limits.md")
local UNITS = { [""] = 0, KiB = 10, MiB = 20, GiB = 30, TiB = 40 }

local function figure_of(text)
  local power = text:match "^2%^(%d+)$"
  if power then
    return { value = 1 << tonumber(power), digits = "2%^" .. power, unit = "" }
  end
  local digits, unit = text:gsub(",", ""):match "^(%d+) ?(%a*)$"
  return digits and { value = tonumber(digits) << UNITS[unit], digits = digits, unit = unit }
end

local figures = {}
for what, text in PAGE:gmatch "\n%- ([^\n]-): %*%*(.-)%*%*" do
  assert(not figures[what], "two rows are named " .. what)
  figures[what] = assert(figure_of(text), what .. " has no figure")
end

local MEMORY, SECONDS = PAGE:gsub("\n", " "):match "with ([%d ]+%a+) of memory and (%d+) s of CPU"
local CAPS = ("ulimit -v %d; ulimit -t %d; "):format(figure_of(MEMORY).value >> 10, SECONDS)

local function capped(arguments)
  return helpers.shell(CAPS .. files.shell_quote(helpers.gpux) .. " " .. arguments)
end

local function assert_refused(case)
  local figure = figures[case[1]]
  local arguments = case[2](figure.value)
  local status, _, errors = capped(arguments)
  local about = ("%s: gpux %s\n%s"):format(case[1], arguments:sub(1, 200), errors:sub(1, 1000))
  lu.assertEquals(status, case.status or 1, about)
  local spelt = figure.digits .. (figure.unit == "" and "%f[%D]" or " ?" .. figure.unit)
  local pattern = case[3]:gsub("%p", "%%%0"):gsub("%%#", function()
    return "%f[%d]" .. spelt
  end)
  lu.assertNotNil(errors:find(pattern), about)
end

local function refuse_all(are_slow)
  for _, case in ipairs(cases) do
    if (case.is_slow or false) == are_slow then
      assert_refused(case)
    end
  end
end

function T.test_each_row_has_an_input_and_each_input_a_row()
  local tried = {}
  for _, case in ipairs(cases) do
    tried[case[1]] = true
    lu.assertStrContains(case[3], "#")
  end
  lu.assertEquals(tables.sorted_keys(tried), tables.sorted_keys(figures))
end

function T.test_past_each_limit_is_a_refusal()
  refuse_all(false)
end

function T.test_past_each_limit_that_takes_seconds_to_reach_is_a_refusal()
  lu.skipIf(not os.getenv "GPUX_SLOW_TESTS", "GPUX_SLOW_TESTS is not set")
  refuse_all(true)
end

function T.test_what_the_host_cannot_hold_is_an_error()
  helpers.write("large.lua", 'require("gpux").device({ sms = 1 }):array("u8", 8 << 30)')
  local status, _, errors = capped "large.lua"
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "memory")
end

function T.test_numbers_on_the_command_line_that_no_integer_holds()
  for _, arguments in ipairs {
    "-j 1e30 x.lua",
    "--shard 1/99999999999999999999 x.lua",
    "show v100 sms=1e999",
    "occupancy v100 --block 1e30",
    "occupancy v100 --block 32 --registers 4294967296",
    "occupancy v100 --block 32 --shared 1e30",
    "run v100 vecadd --threads 0.5",
    "run v100 vecadd --sampling skip --tolerance 1e999",
    "run v100 vecadd --pipeline --window 0:99999999999999999999",
    "run v100 vecadd --pipeline --sms 0-99999999999999999999",
  } do
    local status, _, errors = capped(arguments)
    lu.assertEquals(status, 2, arguments)
    lu.assertStrContains(errors, "got ")
  end
end

function T.test_a_file_that_loads_itself_is_told_so()
  helpers.write("itself.lua", 'return require("gpux").arch("itself.lua"):with { sms = 1 }')
  local status, _, errors = capped "show itself.lua"
  lu.assertEquals(status, 2)
  lu.assertStrContains(errors, "itself.lua")
end

function T.test_a_sum_past_an_i32_wraps_on_the_host_too()
  local passes = 66000 -- 0 + 1 + ... is 2^31 after 65,536
  local r = gpux.run(helpers.small, gpux.workload("cache_thrash"):with { n = 1, block = 1, row = 1, passes = passes })
  lu.assertEquals(r.l1.requests, passes + 1)
end

function T.test_a_step_that_its_counter_cannot_hold_is_refused()
  helpers.fails(function()
    gpux.kernel("far", {}, function(k)
      k:range(0, 10, 1 << 31, function() end)
    end)
  end, "2147483648 does not fit i32")
end

-- An address of the host's own, and the first beyond each kind of memory, timed and not.
function T.test_a_kernel_reaches_nothing_but_its_arrays()
  local gpu <close> = gpux.device(helpers.small)
  local other <close> = gpux.device(helpers.small)
  local x, freed = gpu:array("i32", 4), gpu:array("i32", 4)
  local elsewhere, gone =
    tables.map({ 1, 2, 3 }, function()
      return other:array("i32", 4):address()
    end)[3], freed:address()
  freed:free()
  local function at(address)
    return function(k)
      return k:pointer("i32", k:var("u64", address))
    end
  end
  for _, place_of in ipairs {
    at(tonumber(("%p"):format(x))),
    at(0),
    at(-4),
    at(x:address() - 4),
    at(x:address(4)),
    at(gone),
    at(elsewhere),
    function(k)
      return k:shared("i32", 4) + (k.lane + 4)
    end,
    function(k)
      return k:private("i32", 4) + (k.lane + 4096)
    end,
  } do
    for _, stores in ipairs { false, true } do
      local stray = gpux.kernel("stray", { "x:i32*" }, function(k, array)
        local from, to = place_of(k), array
        if stores then
          from, to = to, from
        end
        to[0] = from[0]
      end)
      for _, timing in ipairs { false, true } do
        helpers.fails(function()
          gpu:launch(stray, { grid = 1, block = 1, args = { x }, timing = timing })
        end, stores and "writes" or "reads")
      end
    end
  end
end

return T
