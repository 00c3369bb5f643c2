-- Seeded random programs, run once through the kernel language and once as plain Lua for each
-- thread. They lean on what the language rewrites: shared and hoisted arithmetic, and offsets.
local gpux = require "gpux"
local helpers = require "helpers"
local isa = require "gpux.arch.isa"
local kit = require "gpux.workloads.common"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}
local THREADS, TABLE = 70, 64

-- Writes Lua source that works on either `k`. `names` are the values in scope.
local function program(random)
  local lines, count = {}, 0
  local function pick(list)
    return list[random(#list) + 1]
  end
  local function expression(names, depth)
    if depth == 0 then
      return pick(random(4) == 0 and { "k.thread.x", "k.lane", "k.block_dim.x", "k.block.y", "u", "v" } or names)
    end
    local a, b, n = expression(names, depth - 1), expression(names, random(depth)), random(9) - 4
    return pick {
      ("w(%s + %s)"):format(a, b),
      ("w(%s - %s)"):format(a, b),
      ("w(%s * %s)"):format(a, b),
      ("w(%s + %d)"):format(a, n),
      ("w(%d + %s)"):format(n << 21, a),
      ("w(%s - %d)"):format(a, n),
      ("w(%s * %d)"):format(a, n * 1000003),
      ("(%s ~ %s)"):format(a, b),
      ("x[((%s & 15) + 8) * 2 + %d]"):format(a, n),
      ("k:select(less(%s, %s), %s, %d)"):format(a, b, a, n),
    }
  end
  local function block(outer, depth)
    local names = table.move(outer, 1, #outer, 1, {})
    for _ = 0, random(4) do
      local kind, a, b = random(depth > 0 and 5 or 3), expression(names, random(3)), expression(names, random(3))
      count = count + 1
      local name = "n" .. count
      if kind == 0 then
        lines[#lines + 1] = ("local %s = w(%s + 0)"):format(name, a)
        names[#names + 1] = name
      elseif kind <= 2 then
        local variable = pick { "u", "v" }
        lines[#lines + 1] = ("%s = set(%s, w(w(%s * 3) + %s))"):format(variable, variable, variable, a)
      elseif kind == 3 then
        lines[#lines + 1] = ("k:when(less(%s & 7, %s & 7), function()"):format(a, b)
        block(names, depth - 1)
        lines[#lines + 1] = "end, function()"
        block(names, depth - 1)
        lines[#lines + 1] = "end)"
      else
        lines[#lines + 1] = ("k:range(%s & 1, (%s & 3) + 1, function(%s)"):format(a, b, name)
        block({ name, table.unpack(names) }, depth - 1)
        lines[#lines + 1] = "end)"
      end
    end
  end
  block({ "u", "k.thread.x" }, 3)
  block({ "v", "k.thread.x" }, 3)
  return "local k, x, u, v, w, less, set = ...\n" .. table.concat(lines, "\n") .. "\nreturn u ~ v"
end

local function wrap(n)
  return ((n + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)
end

local function on_host(chunk, thread, x)
  local k = { thread = { x = thread }, lane = thread % 32, block_dim = { x = THREADS }, block = { y = 0 } }
  function k.when(_, condition, body, else_body)
    (condition and body or else_body)()
  end
  function k.range(_, from, to, body)
    for i = from, to - 1 do
      body(i)
    end
  end
  function k.select(_, condition, a, b)
    return condition and a or b
  end
  return chunk(k, x, 1, 2, wrap, function(a, b)
    return a < b
  end, function(_, value)
    return value
  end)
end

local function as_kernel(chunk, name)
  return gpux.kernel(name, { "x:i32*", "out:i32*" }, function(k, x, out)
    out[k.thread.x] = chunk(k, x, k:var("i32", 1), k:var("i32", 2), function(value)
      return value
    end, function(a, b)
      return a:lt(b)
    end, function(variable, value)
      variable:set(value)
      return variable
    end)
  end)
end

-- One module for all, as nvdisasm is slow to start.
local function in_one_module(kernels)
  local text = kernels[1]:ptx()
  for i = 2, #kernels do
    text = text .. kernels[i]:ptx():match("%.address_size 64(.*)"):gsub("%.file [^\n]*", "")
  end
  local module = gpux.ptx { text = text }
  return tables.map(kernels, function(kernel)
    return module:kernel(kernel.name)
  end)
end

-- With a target, they run as its machine code.
local function check_programs(seed, count, width, target)
  local random, x, sources, kernels = kit.random(seed), {}, {}, {}
  local gpu <close> = gpux.device(helpers.at_width(width):with { ["sm.isa"] = target and "sm_" .. target })
  local out, given =
    gpu:array("i32", THREADS), gpu:array("i32", TABLE, function(i)
      x[i] = random(1 << 30) - (1 << 29)
      return x[i]
    end)
  for i = 1, count do
    sources[i] = program(random)
    kernels[i] = as_kernel(assert(load(sources[i])), "random" .. i)
  end
  for i, kernel in ipairs(target and in_one_module(kernels) or kernels) do
    local chunk = load(sources[i])
    gpu:launch(kernel, { grid = 1, block = THREADS, args = { given, out }, code = target and "sass" })
    for thread = 0, THREADS - 1 do
      lu.assertEquals(out:get(thread), on_host(chunk, thread, x), sources[i])
    end
  end
end

function T.test_random_programs_compute_what_lua_does()
  check_programs(7, 60, 64)
end

function T.test_so_they_do_on_narrow_warps()
  for _, width in ipairs { 4, 8, 16 } do
    check_programs(width, 12, width)
  end
end

function T.test_so_they_do_as_machine_code()
  helpers.skip_without "ptxas"
  helpers.skip_without "nvdisasm"
  for i, target in ipairs(isa.TARGETS) do
    check_programs(target, 6, 32 << i % 2, target)
  end
end

return T
