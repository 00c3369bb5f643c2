local encoding = require "gpux.exec.encoding"
local files = require "gpux.base.files"
local recording = require "gpux.exec.recording"
local tables = require "gpux.base.tables"

local seeds = { words = { "FRAME", "device", "managed", "pinned", "%clock", "%smid", ".func", "sm_75" } }

local function add(options, commands, about)
  local frame = table.concat(tables.map(commands, encoding.encode))
  table.insert(seeds, string.char(options) .. frame .. "FRAME" .. encoding.encode(about))
end

local about
for format = 1, 2 do
  local path, recorded = ("%s/tests/data/recordings/format_%d.gpux"):format(files.home, format), {}
  table.insert(seeds, files.read(path))
  recording.each_command(path, function(command)
    table.insert(recorded, command)
  end)
  about = table.remove(recorded)
  add(1, recorded, about)
  add(8, recorded, about)
end

-- Short ones, in which a mutation is more likely to hit a number that matters.
local SLACK, DEVICE, MANAGED, PINNED = 4096, (257 << 40) + 4096, (32 << 40) + 4096, (33 << 40) + 4096
local ALLOCATIONS = {
  { op = "allocate", address = DEVICE, size = 64, slack = SLACK, kind = "device" },
  { op = "allocate", address = MANAGED, size = 64, slack = SLACK, kind = "managed" },
  { op = "allocate", address = PINNED, size = 64, slack = SLACK, kind = "pinned" },
  { op = "stream", stream = 5, blocking = true },
}
local COPIES = {
  { op = "write", stream = 0, address = DEVICE, bytes = "abcd" },
  { op = "copy", stream = 5, to = PINNED, from = DEVICE, size = 4 },
  { op = "fill", stream = 5, address = MANAGED, size = 2, value = 7 },
  { op = "record", stream = 5, event = 6 },
  { op = "wait", stream = 0, event = 6 },
  { op = "sync_event", event = 6 },
  { op = "store", address = MANAGED + 2, bytes = "z" },
  { op = "expect", address = MANAGED, bytes = "\7\7z" },
  { op = "read", stream = 0, address = PINNED, bytes = "abcd" },
  { op = "free", address = PINNED },
}

local function launching(body)
  local ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.global .u32 v = 1;\n"
    .. (".entry scale(.param .u64 p) { .reg .b64 %%a; .reg .b32 %%r; ld.param.u64 %%a, [p]; %s }"):format(body)
  local launch = { op = "launch", stream = 5, module = 1, kernel = "scale", grid = { 2, 1, 1 }, block = { 1, 1, 1 } }
  return {
    { op = "module", name = "m", ptx = ptx, registers = { scale = 8 } },
    { op = "variables", module = 1, address = MANAGED, offsets = { v = 0 } },
    tables.merge(launch, { cluster = { 0, 0, 0 }, shared = 0, stack = 0, arguments = ("<i8"):pack(DEVICE) }),
    { op = "copy", stream = 5, to = PINNED, from = DEVICE, size = 4 },
    { op = "free", address = DEVICE },
    { op = "read", stream = 0, address = PINNED, bytes = ("<f"):pack(2.0001) },
  }
end

about = tables.merge(about, { outputs = 1, kernels = { scale = 1 }, launches = "\1\0\0\0" })
for _, options in ipairs { 0, 8 + 16 } do
  add(options, tables.join(ALLOCATIONS, COPIES), tables.merge(about, { launches = "" }))
end
add(0, tables.join(ALLOCATIONS, launching "red.global.add.f32 [%a], 0f3F800000;"), about)
add(2, tables.join(ALLOCATIONS, launching "mov.u32 %r, %clock; st.u32 [%a], %r; st.global.u32 [v], %r;"), about)
add(32, tables.join(ALLOCATIONS, launching "atom.global.add.u32 %r, [v], 1; st.u32 [%a], %r;"), about)
add(0, tables.join(ALLOCATIONS, launching "st.u32 [%a+8000], %r;"), about)
add(1, tables.join(ALLOCATIONS, launching "st.u32 [%a+1], %r;"), about)
add(8, tables.join(ALLOCATIONS, launching ".reg .b16 %h; mov.b16 %h, 0x3C00; red.add.noftz.f16 [%a+2], %h;"), about)

local only_sass = launching "ret;"
local listings = { sm_90 = files.read(files.home .. "/tests/cuda/typed.sass") }
only_sass[1] = { op = "sass_module", name = "m", ptx = "", registers = {}, listings = listings, recorded = "sm_90" }
only_sass[3].kernel, only_sass[3].arguments = "unmangled", ("<i8fi4d"):pack(DEVICE, 1, 2, 3)
add(16, tables.join(ALLOCATIONS, only_sass), about)

local last = encoding.encode(tables.merge(about, { outputs = 0, launches = "" }))
table.insert(seeds, ("<Bi8"):pack(64, 1) .. "\13FRAME" .. ("<i8"):pack(#last) .. last)

return seeds
