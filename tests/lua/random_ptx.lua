-- Seeded random PTX with no race and no undefined result, and with much that makes ptxas choose unusual code.
local Routine = require "random_ptx_values"
local code = require "random_ptx_statements"
local kit = require "gpux.workloads.common"
local tables = require "gpux.base.tables"

local random_ptx = { BLOCKS = 2, THREADS = code.THREADS, ROW_WORDS = code.ROW_WORDS }

local BLOCK, THREAD, block = Routine.BLOCK, Routine.THREAD, code.block

local function recurse(r, scope)
  code.call(r, scope, r.name, r:apply("sub.u32 $=, %depth, 1;", "r"))
end

local PROLOGUE = [[
.reg .pred q, %%p<%d>; .reg .b16 s, w, %%h<%d>; .reg .b32 t, u, %%r<%d>, %%thread, %%warp, %%sum, %%mask, %%depth;
.reg .b64 T, U, %%d<%d>, %%input, %%output, %%row, %%tile, %%frame, %%generic_tile, %%generic_frame, %%pointer;
.local .align 16 .b8 frame[32];
ld.param.u64 %%input, [input]; ld.param.u64 %%output, [output]; mov.u32 %%sum, 1; mov.u32 t, %%tid.x;
mov.u32 u, %%ctaid.x; mad.lo.u32 %%thread, u, %d, t; mad.wide.u32 %%row, %%thread, %d, %%output;
mov.u64 T, tiles; mad.wide.u32 %%tile, t, 32, T; cvta.shared.u64 %%generic_tile, %%tile;
mov.u64 %%frame, frame; cvta.local.u64 %%generic_frame, %%frame;
st.local.v4.u32 [%%frame], {t, 1, u, -1}; st.local.v4.u32 [%%frame+16], {u, t, 0, t};]]

local KERNEL_START = [[
st.shared.v4.u32 [%tile], {t, 2, 3, u}; st.shared.v4.u32 [%tile+16], {-1, u, t, 0}; mov.u64 %pointer, %generic_frame;
setp.lt.u32 q, t, 8; mov.u32 u, cells; mad.lo.u32 u, t, 4, u; @q st.shared.u32 [u], 0; bar.sync 0;
shr.u32 t, %thread, 5; shfl.sync.idx.b32 %warp, t, 0, 31, -1;]]

local FUNCTION_START = [[
ld.param.u64 %pointer, [pointer]; ld.param.u32 %mask, [mask]; ld.param.u32 %depth, [depth]; shr.u32 %warp, %thread, 5;]]

-- The body is written first, as it decides which variables there are.
local function finish(r, head, start, ending)
  for _, variable in ipairs(r.used) do
    code.observe(r, r:word_of(variable.type, variable.name))
  end
  local body = r.lines
  r.lines = {}
  for _, variable in ipairs(r.used) do
    r:initialise(variable)
  end
  local count = r.count + 1
  local prologue = PROLOGUE:format(count, count, count, count, random_ptx.THREADS, 4 * random_ptx.ROW_WORDS)
  return table.concat(tables.join({ head .. " {", prologue, start }, r.lines, body, { ending, "}\n" }), "\n")
end

-- Each kernel has only some types and statements, so that those meet often.
local function draw_style(random, target)
  local style = { random = random, target = target, types = "r", kinds = { "assign", "assign" }, callees = {} }
  for type in ("hdfgxyp" .. (target >= 80 and "b" or "")):gmatch "." do
    style.types = style.types .. (random(4) == 0 and type or "")
  end
  for _, name in ipairs(tables.sorted_keys(code.statements)) do
    for _ = 1, random(3) do
      table.insert(style.kinds, name)
    end
  end
  style.variables = random(4) == 0 and 16 or 3
  style.has_collectives, style.has_pointers = tables.find(style.kinds, "collective"), random(2) == 0
  return style
end

local function write_function(style, name)
  local r = Routine.new(tables.merge(style, { name = name, budget = 4, variables = 2, callees = {} }))
  local scope = { level = THREAD, mask = "%mask", depth = 2, exits = {}, counters = {} }
  block(r, scope, 3)
  if r:one_in(2) then
    code.when(r, scope, THREAD, r:apply("setp.ne.u32 $=, %depth, 0;", "p"), recurse)
    block(r, scope, 2)
  end
  return finish(r, ".func " .. code.SIGNATURE:format(name), FUNCTION_START, "st.param.b32 [result], %sum; ret;")
end

---The kernel `name` and its functions. It takes the input, the output, and numbers of 64, 32 and 16 bits.
function random_ptx.kernel(name, seed, target)
  local style, texts = draw_style(kit.random(seed * 1000003 + target), target), {}
  for i = 1, tables.find(style.kinds, "call") and 2 or 0 do
    style.callees[i] = ("%s_f%d"):format(name, i)
    texts[i] = write_function(style, style.callees[i])
  end
  local r = Routine.new(tables.merge(style, { budget = 24, results = code.FIRST_RESULT }))
  local scope = { level = BLOCK, mask = "-1", depth = 0, exits = {}, counters = {} }
  while r.budget > 6 do
    block(r, scope, 1)
  end
  r:emit("st.global.u32 [%%row+%d], %%sum;", code.CHECKSUM)
  block(r, tables.merge(scope, { depth = 1, level = THREAD, mask = false, exits = { "EXIT" } }), 4)
  local head = (".entry %s%s%s"):format(name, code.PARAMETERS:format "", r:choose "<||| .maxnreg 24| .maxntid 96>")
  return table.concat(texts)
    .. finish(r, head, KERNEL_START, ("st.global.u32 [%%row+%d], %%sum; EXIT: ret;"):format(code.CHECKSUM))
end

random_ptx.INPUT = Routine.input(kit.random(1))

---What the kernels need before them.
function random_ptx.header(target)
  local text = ".version 8.1\n.target sm_%d\n.address_size 64\n.const .align 8 .b8 table[%d] = {%s};\n"
    .. ".shared .align 16 .b8 tiles[%d];\n.shared .align 4 .b8 cells[32];\n"
  local input = random_ptx.INPUT
  return text:format(target, #input, table.concat({ input:byte(1, -1) }, ","), random_ptx.THREADS * code.OWN_BYTES)
end

return random_ptx
