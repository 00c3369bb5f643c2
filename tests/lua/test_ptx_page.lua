-- docs/ptx.md tells the truth: what it lists as supported lowers, and what it lists as refused does not.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

-- Statements for the page's instructions. "A B: rest" stands for one of each, and "name = statement" is
-- for a name that the statement does not begin with.
local SUPPORTED = [[
add sub min max div rem: .s32 r, r, r
add min max: .s16x2 r, r, r
mul mul24: .hi.s32 r, r, r
mad mad24: .hi.sat.s32 r, r, r, r
abs neg: .s64 d, d
sad: .u64 d, d, d, d
dp2a: .lo.u32.s32 r, r, r, r
dp4a: .u32.s32 r, r, r, r
add.cc sub.cc addc subc: .u32 r, r, r
mad.cc = mad.lo.cc.u32 r, r, r, r
madc: .hi.u32 r, r, r, r
and or xor shl shr: .b32 r, r, r
not cnot popc clz brev: .b32 r, r
lop3: .or.b32 r|p, r, r, r, 0x80, p
shf: .l.wrap.b32 r, r, r, r
prmt fns: .b32 r, r, r, r
bfind: .shiftamt.s64 r, d
bfe: .u32 r, r, r, r
bfi: .b32 r, r, r, r, r
bmsk: .clamp.b32 r, r, r
szext: .wrap.s32 r, r, r
add sub mul div: .rz.f64 d, d, d
fma mad: .rm.ftz.sat.f32 r, r, r, r
rcp sqrt rsqrt ex2 lg2 sin cos tanh: .approx.f32 r, r
min max: .NaN.xorsign.abs.f32 r, r, r
copysign: .f32 r, r, r
testp: .finite.f64 p, d
add sub mul min max: .bf16x2 r, r, r
fma: .rn.relu.f16 h, h, h, h
abs neg: .f16x2 r, r
ex2 tanh: .approx.f16 h, h
set: .lt.or.f16.f32 h, r, r, p
setp: .eq.f16x2 p|q, r, r
selp: .b32 r, r, r, p
slct: .b64.f32 d, d, d, r
mov: .b128 wide, {d, d}
cvt: .rn.satfinite.e4m3x2.f32 h, r, r
cvt.pack: .sat.u8.s32.b32 r, r, r, r
cvta: .shared.u64 d, d
vadd vsub vabsdiff vmin vmax: .s32.u32.s32.sat r.b1, r.h0, r, r
vshl vshr: .u32.u32.u32.wrap r, r, r
vmad: .s32.s32.s32 r, -r, r, r
vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4: .u32.u32.u32.add r, r, r, r
vset vset2 vset4: .u32.s32.lt.add r, r, r, r
ld ldu: .global.b32 r, [d]
st: .release.gpu.b128 [d], wide
atom: .global.add.noftz.f16x2 r, [d], r
red: .global.add.v2.f32 [d], {r, r}
membar: .gl
fence: .proxy.async
cp.async: .cg.shared.global [r], [d], 16
cp.async.commit_group cp.async.wait_all ret exit trap brkpt:
cp.async.wait_group pmevent bar.warp.sync: 1
bar barrier: .sync 1
nanosleep: .u32 1
cp.async.mbarrier.arrive: .shared.b64 [r]
mbarrier: .try_wait.parity.shared.b64 p, [r], 0
st.async: .shared::cluster.mbarrier::complete_tx::bytes.u32 [r], r, [r]
red.async: .relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [r], r, [r]
isspacep: .shared p, d
isspacep.param: p, d
mapa: .u64 d, d, r
getctarank: .u64 r, d
bra: done
brx.idx: r, targets
call: own
alloca: .u64 d, 16
stacksave stackrestore: .u64 d
vprintf = call (r), vprintf, (d, d)
__assertfail = call __assertfail, (d, d, r, d, d)
malloc = call (d), malloc, (d)
free = call free, (d)
barrier.cluster: .arrive
shfl: .sync.bfly.b32 r, r, 1, 31, -1
vote: .sync.any.pred p, q, -1
match: .any.sync.b64 r, d, -1
redux: .sync.add.s32 r, r, -1
elect: .sync r|p, -1
activemask: .b32 r
mma: .sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d, e}, {d}, {d}, {d, e}
wmma: .load.a.sync.aligned.row.m8n8k32.s4 {r}, [d], 32
ldmatrix: .sync.aligned.m8n8.x1.b16 {r}, [d]
stmatrix: .sync.aligned.m8n8.x1.b16 [d], {r}
movmatrix: .sync.aligned.m8n8.trans.b16 r, r
prefetch prefetchu: .L1 [d]
discard: .L2 [d], 128
applypriority: .L2::evict_normal [d], 128
createpolicy: .fractional.L2::evict_last.b64 d
cp.async.bulk: .global.shared::cta.bulk_group [d], [r], 16
cp.async.bulk.commit_group = cp.async.bulk.commit_group
cp.async.bulk.wait_group: .read 0
cp.async.bulk.prefetch: .L2.global.L2::cache_hint [d], 16, d
griddepcontrol: .wait
setmaxnreg: .dec.sync.aligned.u32 64
]]

local REFUSED = [[
tex: .1d.v4.s32.s32 {r, r, r, r}, [d, {r}]
tld4: .r.2d.v4.s32.f32 {r, r, r, r}, [d, {r, r}]
txq suq: .width.b32 r, [d]
istypep: .texref p, d
suld: .b.1d.b32.trap {r}, [d, {r}]
sust: .b.1d.b32.trap [d, {r}], {r}
sured: .b.add.1d.u32.trap [d, {r}], r
cudaLaunchDevice = call.uni (r), cudaLaunchDevice, (d, d)
call: elsewhere
cp.async.bulk.tensor: .1d.global.shared::cta.bulk_group [d, {r}], [r]
cp.reduce.async.bulk: .global.shared::cta.bulk_group.add.u32 [d], [r], 16
tensormap: .replace.tile.rank.global.b1024.b32 [d], 1
wgmma: .fence.sync.aligned
tcgen05: .fence::before_thread_sync
mma.sp: .sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r, r}, {r, r}, {r, r}, {r, r}, r, 0
multimem: .st.b32 [d], r
fma.rn.oob: .f16 h, h, h, h
clusterlaunchcontrol: .query_cancel.is_canceled.pred.b128 p, wide
st.bulk: .weak [d], 64, 0
ld.v8: .global.b32 {r, r, r, r, r, r, r, r}, [d]
redux.f32 = redux.sync.min.f32 r, r, -1
add.f32x2: d, d, d
cvt.rs: .f16x2.f32 r, r, r, r
cvt.e2m1x2 = cvt.rn.satfinite.e2m1x2.f32 h, r, r
]]

---A list of { name, statement }.
local function samples_in(text)
  local samples = {}
  for line in text:gmatch "[^\n]+" do
    local name, statement = line:match "^(%S+) = (.*)"
    local names, rest = line:match "^(.-): ?(.*)"
    for each in (name or names):gmatch "%S+" do
      samples[#samples + 1] = { each, statement or each .. (rest:find "^%." and "" or " ") .. rest }
    end
  end
  return samples
end

---The words that begin the items of a section's lists, each as { name, the text in quotes after it }.
local function listed_in(heading)
  local section = files.read(helpers.home .. "/docs/ptx.md"):match("\n## " .. heading .. "\n(.-)\n## ")
  local listed = {}
  for names, rest in section:gmatch "\n%- `([^`]*)`([^\n]*)" do
    for name in names:gmatch "%S+" do
      listed[#listed + 1] = { name, rest:match '^: "(.-)"' or "" }
    end
  end
  lu.assertTrue(#listed > 20)
  return listed
end

local function is_register(name)
  return name:find "^%%" or name == "WARP_SZ"
end

local function reading_of(register)
  local has_axes = register:find "tid$" or register:find "ctaid$" or register:find "clusterid$"
  local is_wide = register:find "64$" or register:find "timer$" or register:find "exec$" or register == "%gridid"
  local move = register:find "^%%is_" and "mov.pred p, " or is_wide and "mov.u64 d, " or "mov.u32 r, "
  return move .. register .. (has_axes and ".y" or "")
end

local HEADER = [[
.version 8.3
.target sm_90a
.address_size 64
.extern .func (.param .b32 status) cudaLaunchDevice(.param .b64 buffer, .param .b64 stream);
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.extern .func (.param .b64 block) malloc(.param .b64 size);
.extern .func free(.param .b64 block);
.extern .func elsewhere();
.func own() { ret; }
]]

local function kernel_text(name, statement)
  return ([[.entry %s() { .reg .pred p, q; .reg .b16 h; .reg .b32 r; .reg .b64 d, e; .reg .b128 wide;
    targets: .branchtargets done; %s; done: ret; }
]]):format(name, statement)
end

local function supported_statements()
  local statements = {}
  for _, sample in ipairs(samples_in(SUPPORTED)) do
    statements[#statements + 1] = sample[2]
  end
  for _, entry in ipairs(listed_in "Supported") do
    statements[#statements + 1] = is_register(entry[1]) and reading_of(entry[1]) or nil
  end
  return statements
end

local function names_in(list)
  local names = {}
  for _, entry in ipairs(list) do
    names[entry[1]] = not is_register(entry[1]) or nil
  end
  return names
end

function T.test_the_page_and_the_samples_name_the_same_instructions()
  lu.assertEquals(names_in(listed_in "Supported"), names_in(samples_in(SUPPORTED)))
  lu.assertEquals(names_in(listed_in "Refused"), names_in(samples_in(REFUSED)))
end

function T.test_what_is_supported_lowers()
  for _, statement in ipairs(supported_statements()) do
    local kernel = gpux.ptx({ text = HEADER .. kernel_text("k", statement), name = statement }):kernel "k"
    lu.assertTrue(kernel:info().instructions > 0)
  end
end

function T.test_what_is_refused_is_named_and_fails_only_its_kernel()
  local features = {}
  for _, entry in ipairs(listed_in "Refused") do
    features[entry[1]] = entry[2]
  end
  for _, sample in ipairs(samples_in(REFUSED)) do
    local name, statement = table.unpack(sample)
    local module =
      gpux.ptx { text = HEADER .. kernel_text("bad", statement) .. kernel_text("good", "exit"), name = "m" }
    local message = helpers.fails(function()
      module:kernel("bad"):info()
    end, "m:12: kernel 'bad'", ("unsupported instruction '%s'"):format(statement:match "%S+"))
    lu.assertStrContains(message:match "instruction '.-'(.*)", features[name])
    lu.assertTrue(module:kernel("good"):info().instructions > 0)
  end
end

function T.test_ptxas_accepts_the_supported_samples()
  helpers.skip_without "ptxas"
  local path = helpers.write("samples.ptx", HEADER .. kernel_text("k", table.concat(supported_statements(), ";\n")))
  local status, _, errors = helpers.shell("ptxas -arch=sm_90a -O0 -c -o samples.o " .. files.shell_quote(path))
  if errors:find "Unsupported .version" or errors:find "is not defined for option" then
    lu.skip "ptxas is older than CUDA 12.3"
  end
  lu.assertEquals(status, 0, errors)
end

return T
