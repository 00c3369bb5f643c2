-- Arrays, launches, PTX modules, streams, copies and systems.
local common = require "common"
local gpux = require "gpux"

local same, saxpy = common.same, common.saxpy
local gpu <close> = gpux.device(common.small)
same(gpu.arch.sms, 2)

for element in ("i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64"):gmatch "%S+" do
  local array = gpu:array(element, 3)
  array:set(1, 7)
  same({ array.type, #array, array:list(), array:get(1), array:is_valid() }, { element, 3, { 0, 7, 0 }, 7, true })
  array:fill(2)
  same(array:list(), { 2, 2, 2 })
  array:free()
end
same(gpu:array("i32", 2, { 4, 5 }):list(), gpu:array("i32", { 4, 5 }):list())

local n = 64
local x = gpu:array("f32", n, function(i)
  return i
end)
local y = gpu:array("f32", n, 1.0)
same(x:address(3) - x:address(), 12)
local function twice_x_into(array, options)
  options = options or {}
  options.grid, options.block, options.args = options.grid or 2, options.block or 32, { n, 2.0, x, array }
  return options
end

local r = gpu:launch(saxpy, twice_x_into(y, { registers = 40, max_blocks_per_sm = 1, max_cycles = 1e6, threads = 2 }))
same({ y:get(5), r.registers, r.registers_from, r.occupancy.blocks_per_sm }, { 11, 40, "launch", 1 })
gpu:flush()
r = gpu:launch(saxpy, twice_x_into(y, { grid = { x = 2 }, block = { 32, 1, 1 }, timing = false, stack = 1024 }))
same({ y:get(5), r.blocks, r.cycles == nil }, { 21, 2, true })
assert(not pcall(gpu.launch, gpu, saxpy, twice_x_into(y, { max_cycles = 1 })))

local PTX = [[
  .version 7.0 .target sm_75 .address_size 64
  .extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
  .const .u32 step = 1;
  .global .u32 total;
  .global .align 1 .b8 hello[3] = { 104, 105, 0 };
  .entry count() { .reg .u32 %r; ld.const.u32 %r, [step]; red.global.add.u32 [total], %r; }
  .entry _Z5greetv() {
    .reg .u64 %a; .param .b64 format; .param .b64 values; .param .b32 status;
    cvta.global.u64 %a, hello; st.param.b64 [format], %a; st.param.b64 [values], 0;
    call.uni (status), vprintf, (format, values);
  }]]
local module = gpux.ptx { text = PTX, name = "mine.ptx", registers = { count = 24 } }
same({ module:kernels(), #module:signatures() }, { { "count", "_Z5greetv" }, 2 })
same(gpux.ptx(common.write("mine.ptx", PTX)):kernels(), module:kernels())
same({ #module:variables(), module:variable("step").size }, { 3, 4 })
common.has(module:variable "total", { string = "name space", integer = "offset size" })

local count, total = module:kernel "count", gpu:variable(module, "total", "u32")
gpu:variable(module, "step", "u32"):set(0, 5)
same(gpu:launch(count, { grid = 1, block = 2 }).registers_from, "ptxas")
gpu:launch(count, { grid = 1, block = 1, constants = { step = string.pack("<I4", 100) } })
same(total:get(0), 110)

local own = gpu:array("u8", #module:image(0))
own:fill { module:image(own:address()):byte(1, -1) }
gpu:launch(count, { grid = 1, block = 3, variables = own:address() })
same({ own:get(module:variable("total").offset), total:get(0) }, { 3, 110 })

local printed
local function keep(text)
  printed = text
end
gpu:launch(module:kernel "greet", { grid = 1, block = 2, print = keep })
same(printed, "hihi")

local first, second = gpu:stream(), gpu:stream()
local host, back = gpu:host_array("f32", n, 3), {}
local up = gpu:copy(y, host)
common.has(up, { integer = "bytes cycles links.pcie_bytes", number = "seconds bytes_per_second", table = "l2 dram" })
local begun = first:record()
local queued = first:launch(saxpy, twice_x_into(y))
second:wait(first:record())
second:copy(back, y, { from = 4, to = 0, count = 2 })
local done = second:record()
first:sync()
done:sync()
same(back, { 11, 13 })
assert(done:cycle() > begun:cycle() and done:since(begun) > 0)
local span = gpu:sync()
same({ #span.launches, #span.copies, span.copies[1].bytes, span.gpus }, { 1, 1, 8, 1 })
common.has(span, { integer = "cycles", number = "seconds links.utilization" })
common.has(queued, { integer = "gpu started ended" })

for _, link in ipairs { "auto", "pcie", "nvlink", "nvswitch" } do
  local pair <close> = gpux.system { name = "pair", description = "two", arch = common.small, gpus = 2, link = link }
  local left, right = pair.gpus[1], pair.gpus[2]
  local far = right:array("f32", n)
  left:stream():launch(saxpy, { grid = 2, block = 32, args = { n, 2, left:array("f32", n, 1), far } })
  same({ #pair:sync().launches, far:get(0), pair.arch.sms, pair.name }, { 1, 2, 2, "pair" })
  same(pair.link, link == "auto" and "nvswitch" or link)
  common.has(pair:links()[1], { string = "kind", integer = "bandwidth bytes" })
  assert(pair:links()[1].from and pair:links()[1].to)
end

common.lists(gpux.systems(), "dgx_a100 dgx_h100")
for _, name in ipairs { "dgx_a100", "dgx_h100", common.write("eight.lua", "return { arch = { sms = 1 }, gpus = 8 }") } do
  local system = gpux.system(name)
  same(#system.gpus, 8)
  system:close()
end
gpux.device("v100"):close()
