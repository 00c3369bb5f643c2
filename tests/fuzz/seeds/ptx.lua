-- nvcc's output, what the built-in workloads write, and the statements in the engine's tests.
local files = require "gpux.base.files"
local gpux = require "gpux"

local seeds = { words = { ".entry", ".func", ".reg", ".pragma", ".branchtargets", ".loc 1 1 1", "generic(", "<4>" } }

local function each_file(folder, pattern, action)
  for _, name in ipairs(files.list(files.home .. folder)) do
    if name:find(pattern) then
      action(files.read(("%s%s/%s"):format(files.home, folder, name)), name)
    end
  end
end

local function add(text)
  seeds[#seeds + 1] = text:gsub("//[^\n]*", ""):gsub("%s*\n%s*", "\n")
end

for _, folder in ipairs { "/tests/kernels", "/tests/kernels/sm_90", "/tests/cuda" } do
  each_file(folder, "%.ptx$", add)
end

-- A device that only notes a workload's first kernel.
local device = { arch = gpux.arch {} }
function device.array()
  return {}
end
function device.launch(_, kernel)
  add(kernel:ptx())
  error "noted"
end
each_file("/lua/gpux/workloads", "%.lua$", function(_, name)
  local workload = gpux.workload(name:match "[^.]+")
  pcall(workload.run, device, workload.params)
end)

local FRAME = [[.global .u32 variable[4] = {1, 2}; .const .u64 table = generic(variable);
.extern .func (.param .b32 n) vprintf(.param .b64 a, .param .b64 b);
.func (.reg .b32 %%out) f(.reg .b32 %%in) { .reg .pred q; setp.lt.u32 q, %%in, 2; @q ret;
sub.u32 %%in, %%in, 9; call (%%out), f, (%%in); }
.entry k(.param .u64 a) { .reg .pred %%p<16>; .reg .b16 %%h<16>; .reg .b32 %%r<64>, %%f<64>;
.reg .b64 %%rd<32>, %%fd<32>, %%data; .shared .align 16 .b8 tile[4096]; .local .align 16 .b8 own[64];
ld.param.u64 %%data, [a]; mov.u32 %%r0, %%tid.x; mad.wide.u32 %%rd0, %%r0, 16, %%data;
%s
st.u32 [%%rd0], %%r1; }]]

local function lowers(text)
  return pcall(function()
    gpux.ptx({ text = text }):kernel "k"
  end)
end

local has_opcode = {}
each_file("/tests/engine", "%.c$", function(source)
  for opcode, operands in source:gsub('"%s*"', ""):gsub("%%%%", "%%"):gmatch '(%l[%w_]*%.[%w_.:]+)( [^;"]*;)' do
    local text = FRAME:format(opcode .. operands)
    if not has_opcode[opcode] and lowers(text) then
      has_opcode[opcode] = true
      add(text)
    end
  end
end)
add(FRAME:format "call (%r1), f, (%r0); mov.u64 %rd1, f; call (%r1), %rd1, (%r1), p;")
add(FRAME:format "st.u64 [%data], 0x2064252066332e25; call (%r1), vprintf, (%data, %rd0);")

return seeds
